"""Drain the visitors' inbox. Nothing is believed: a flag prompts our own check, a report awaits the operator."""

import json
from datetime import datetime
from typing import Any

from bazaarghost_dagster.platforms.push import is_push_address
from bazaarghost_dagster.stores import Stores, forgotten
from bazaarghost_dagster.stores.control import check_requests, dump, followers, reports, vods
from bazaarghost_dagster.stores.search.database import open_search_database

_PAGE = 500


def drain_reports(stores: Stores) -> int:
    """Move the inbox into our own stores, and return its size."""
    control, drained = stores.control, 0
    # A home with no videos would drop every report, and they must be another home's.
    if not dump.holds_a_catalog(control):
        return 0
    with open_search_database(stores.home) as search:
        while inbox := search.rpc("read_reports", {"page_size": _PAGE}):
            with control.transaction():
                stale = [row["vod_id"] for row in inbox if row["kind"] == "stale"]
                check_requests.add(control, vods.flag(control, stale))
                for row in inbox:
                    if row["kind"] == "push":
                        _set_push_follows(stores, json.loads(row["suggested_name"]), row["created_at"])
                    elif row["kind"] in reports.REQUESTS:
                        reports.add(control, row["kind"], row["created_at"], **json.loads(row["suggested_name"]))
                    elif row["kind"] in reports.REPORTS:
                        matchup_id = f"{row['vod_id']}-{row['slot']}"
                        reports.add(control, row["kind"], row["created_at"], matchup_id, row["suggested_name"])
            search.rpc("acknowledge_reports", {"ids": ",".join(str(row["id"]) for row in inbox)})
            drained += len(inbox)
    return drained


def _set_push_follows(stores: Stores, request: dict[str, Any], asked_at: str) -> None:
    """A browser always sends its whole list."""
    control = stores.control
    if is_push_address(request["address"]):
        ended = {each.name.lower() for each in followers.follows_of(control, "push", request["address"])}
        ended -= {name.lower() for name in request["names"]}
        forgotten.note(stores.home, "push", request["address"], ended, datetime.fromisoformat(asked_at))
        follower_id = followers.enrol(control, "push", request["address"], request["keys"])
        for name in request["names"]:
            followers.follow(
                control, follower_id, followers.Follow(name, True, None), request["since"].get(name, asked_at)
            )
        followers.keep_only(control, follower_id, request["names"])
