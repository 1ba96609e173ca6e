"""The operator's decisions about what is shown. They live in Postgres, so rescans and rebuilds keep them."""

import re
import unicodedata
from dataclasses import replace
from typing import Literal

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.publishing.publisher import PUBLISHER_LOCK
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import decisions, reports, streamers, unpublished, vods
from bazaarghost_dagster.stores.lake.public import names_by_id, vods_of_player
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse

MAX_NAME_LENGTH = 32


def correct_name(stores: Stores, matchup_id: str, name: str) -> None:
    _decide(stores, matchup_id, "name", _clean_name(name))


def restore_name(stores: Stores, matchup_id: str) -> None:
    _decide(stores, matchup_id, "name", None)


def set_removed(stores: Stores, matchup_id: str, removed: bool) -> None:
    _decide(stores, matchup_id, "removed", removed)


def set_player_hidden(stores: Stores, name: str, hidden: bool) -> int:
    """Covers the name's look-alikes, and its start where the end was covered. Returns how many matchups that is."""
    lower_name = _clean_name(name).lower()
    # Without the lock, a new scan of the player could be published between the query and the decision.
    with stores.home.lock(PUBLISHER_LOCK), stores.control.transaction():
        with open_warehouse(stores) as session:
            affected = vods_of_player(session, lower_name)
        if not decisions.set_player_hidden(stores.control, lower_name, hidden) and not hidden:
            raise BadInput(
                f"{lower_name} is not hidden. `bazaarghost sql 'from operator.hidden_players'` lists who is."
            )
        # What is published of a changed VOD may show the player where the lake no longer does.
        changed = [change.vod_id for change in unpublished.changes(stores.control)]
        unpublished.mark(stores.control, {*affected, *changed}, urgent=True)
    return len(affected)


def set_streamer_hidden(stores: Stores, streamer_id: str, hidden: bool) -> None:
    """Hiding also unvets, so that nothing more of theirs is scanned."""
    with stores.control.transaction():
        streamers.set_hidden(stores.control, streamer_id, hidden)
        unpublished.mark(stores.control, vods.all_ids(stores.control, streamer_id), urgent=True)


def open_reports(stores: Stores, limit: int = 200) -> list[reports.Report]:
    """Visitors' reports of wrong names, oldest first, each with the name shown now."""
    found = reports.oldest_open(stores.control, limit)
    with open_warehouse(stores, {report.vod_id for report in found}) as session:
        names = names_by_id(session)
    return [replace(report, name=names.get(report.matchup_id)) for report in found]


def accept_report(stores: Stores, report_id: int) -> None:
    with stores.control.transaction():
        report = close_report(stores, report_id, "accepted")
        correct_name(stores, report.matchup_id, report.suggested_name)


def close_report(stores: Stores, report_id: int, state: Literal["accepted", "dismissed"]) -> reports.Report:
    for report in reports.close(stores.control, report_id, state):
        return report
    raise BadInput(f"There is no open report {report_id}.")


def _decide(stores: Stores, matchup_id: str, field: Literal["name", "removed"], value: str | bool | None) -> None:
    vod_id, _, slot = matchup_id.strip().rpartition("-")
    if slot not in {str(found.slot) for scan in stores.lake.scans.read([vod_id]) for found in scan.detections}:
        raise BadInput(f"There is no matchup {matchup_id!r}. `bazaarghost search` shows ids.")
    with stores.control.transaction():
        decisions.decide(stores.control, vod_id, int(slot), field, value)
        unpublished.mark(stores.control, [vod_id], urgent=True)


def _clean_name(text: str) -> str:
    name = unicodedata.normalize("NFKC", text).strip().removeprefix("@")
    if not re.fullmatch(rf"\S{{1,{MAX_NAME_LENGTH}}}", name) or not name.isprintable():
        raise BadInput(f"A name is 1 to {MAX_NAME_LENGTH} characters without spaces, not {text[:60]!r}.")
    return name
