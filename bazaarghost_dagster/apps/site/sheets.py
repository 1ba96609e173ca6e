"""`/matchups.csv`: a player's or a streamer's fights as a sheet."""

import re
from collections.abc import Mapping
from datetime import date, timedelta

from starlette.responses import Response

from bazaarghost_dagster.apps.site.throttle import Throttle
from bazaarghost_dagster.base.errors import BadInput

_PASSED_ON = ("player", "streamer", "hero", "card", "rank", "winner", "day", "since", "until")


def sheet_arguments(parameters: Mapping[str, str]) -> dict[str, str]:
    """Those of `matchups_csv`. The site's `from` and `to` are days, both included, and here they are UTC's."""
    arguments = {name: value for name in _PASSED_ON if (value := parameters.get(name, "").strip())}
    if not arguments.keys() & {"player", "streamer"}:
        raise BadInput("Name a player or a streamer: matchups.csv?player=NAME or matchups.csv?streamer=LOGIN")
    for name, argument, days_later in (("from", "since", 0), ("to", "until", 1)):
        try:
            if day := parameters.get(name):
                arguments[argument] = f"{date.fromisoformat(day) + timedelta(days_later)}T00:00:00Z"
        except (ValueError, OverflowError):
            raise BadInput(f'"{name}" must be a date like 2026-03-01.') from None
    return arguments


async def sheet(throttle: Throttle, arguments: Mapping[str, str], site: str) -> Response:
    """It is read whole before any is sent, so that an outage cannot pass for its end."""
    pages, asked = [], {**arguments, "site": site, "after": ""}
    while asked["after"] is not None:
        page = await throttle.run(lambda database: database.rpc("matchups_csv", asked))
        pages.append(page["csv"])
        asked["after"] = page["after"]
    name = re.sub(r"[^\w.-]+", "_", arguments.get("player") or arguments["streamer"], flags=re.ASCII)[:64]
    headers = {"Content-Disposition": f'attachment; filename="fights-{name}.csv"', "X-Robots-Tag": "noindex"}
    return Response("".join(pages), media_type="text/csv", headers=headers)
