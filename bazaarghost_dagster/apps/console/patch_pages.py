"""The frames of unseen fights and failed previews, and the page on which an emblem is marked in one."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import cast, get_args

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.apps.console.framing import PAGE_SIZE, Pages, Values, listing_of
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.catalog import shared_profile
from bazaarghost_dagster.pipeline.scanning import mending
from bazaarghost_dagster.pipeline.scanning.mending import Mark, Miss
from bazaarghost_dagster.pipeline.scanning.steering import parse_day
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, streamers
from sfot.errors import SfotError
from sfot.profiles import days_of, period_on
from sfot.records import Rank

_SAME_PATCH = timedelta(days=14)


def routes(pages: Pages) -> list[Route]:
    def frame(request: Request) -> Response:
        if path := mending.file_of(pages.home, request.query_params.get("frame", "")):
            return FileResponse(path)
        raise HTTPException(404, "That frame is no longer kept.")

    return [
        pages.route("/patch", "patch.html", _overview),
        pages.route("/patch/mark", "patch_mark.html", _marking),
        Route("/patch/frame", frame),
    ]


def mark_of(fields: Mapping[str, str]) -> Mark:
    if fields.get("rank") not in get_args(Rank):
        raise BadInput("Choose the rank that the emblem stands for.")
    x, y = (_share(fields.get(name, ""), 0, 100, "The emblem's place") for name in ("x", "y"))
    scale = _share(fields["size"], 30, 300, "The game's size") if fields.get("size") else None
    first_day, for_everyone = parse_day(fields.get("day", "")), fields.get("scope") == "everyone"
    return Mark(fields.get("frame", ""), cast(Rank, fields["rank"]), x, y, for_everyone, first_day, scale)


def _share(percentage: str, least: int, most: int, what: str) -> float:
    try:
        if least <= float(percentage) <= most:
            return float(percentage) / 100
    except ValueError:
        pass
    raise BadInput(f"{what} must be from {least} to {most} percent.")


def _overview(stores: Stores, request: Request) -> Values:
    streamer_id = request.query_params.get("streamer") or None
    named = streamers.find(stores.control, ids=[streamer_id]) if streamer_id else []
    if streamer_id and not named:
        raise HTTPException(404, "There is no such streamer.")
    misses = mending.misses(stores, streamer_id)
    lists = {"fights": [m for m in misses if not m.is_preview], "previews": [m for m in misses if m.is_preview]}
    query = {"streamer": streamer_id} if streamer_id else {}
    listing = listing_of(request, {name: len(rows) for name, rows in lists.items()}, "fights", **query)
    return listing | {
        "streamer": next(iter(named), None),
        "query": query,
        "rows": lists[listing["shown"]][listing["first"] :][:PAGE_SIZE],
        "unseen": chunks.count_unseen(stores.control, streamer_id),
        "periods": sorted(shared_profile.stored(stores.control).get("periods", []), key=days_of, reverse=True),
    }


def _marking(stores: Stores, request: Request) -> Values:
    given = {name: value for name, value in request.query_params.items() if name != "notice"}
    try:
        miss = mending.miss_of(stores, given.get("frame", ""))
    except BadInput as error:
        raise HTTPException(404, str(error)) from None
    suggested = {
        "scope": "streamer" if miss.streamer_id else "everyone",
        "day": "" if miss.is_preview else _suggested_day(stores, miss).isoformat(),
        "size": f"{100 * mending.own_profile(stores, miss).get('scale', 1):.0f}",
    }
    values: Values = {"miss": miss, "ranks": get_args(Rank), "reading": None, "others": [], "objection": None}
    if "x" in given:
        try:
            draft = mending.Draft(stores, mark_of(given))
            values |= {"reading": draft.reading, "objection": draft.objection}
            values["others"] = [] if draft.objection else draft.others()
        except (BadInput, SfotError) as error:
            values["objection"] = str(error)
    blank = dict.fromkeys(("frame", "rank", "x", "y"), "")
    return values | {"fields": {name: given.get(name, value) for name, value in (blank | suggested).items()}}


def _suggested_day(stores: Stores, miss: Miss) -> date:
    """That of a patch which is being mended already, so that all its emblems end up in one profile."""
    period = period_on(shared_profile.stored(stores.control).get("periods", []), miss.day)
    return days_of(period)[0] if period and miss.day - days_of(period)[0] <= _SAME_PATCH else miss.day
