"""The operator's decisions about what is shown. They live in Postgres, so rescans and rebuilds keep them."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from bazaarghost_dagster.base.errors import BadInput, LakeDamaged
from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.pipeline.publishing.settings import PUBLISHER_LOCK
from bazaarghost_dagster.pipeline.publishing.visitors import drain_reports
from bazaarghost_dagster.stores import Stores, hides
from bazaarghost_dagster.stores.control import chunks, decisions, reports, streamers, unpublished, vods
from bazaarghost_dagster.stores.lake import completeness
from bazaarghost_dagster.stores.lake.public import names_and_winners, vods_of_player
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse

MAX_NAME_LENGTH = 32


def correct_name(stores: Stores, matchup_id: str, name: str) -> None:
    _decide(stores, matchup_id, "name", _clean_name(name))


def correct_winner(stores: Stores, matchup_id: str, winner: decisions.CorrectedWinner) -> None:
    _decide(stores, matchup_id, "winner", winner)


def undo_corrections(stores: Stores, matchup_id: str) -> None:
    _decide(stores, matchup_id, "name", None)
    _decide(stores, matchup_id, "winner", None)


def set_removed(stores: Stores, matchup_id: str, removed: bool) -> None:
    _decide(stores, matchup_id, "removed", removed)


def set_player_hidden(stores: Stores, name: str, hidden: bool) -> int | None:
    """Covers the name's look-alikes, and its start where the end was covered.

    Returns how many matchups that is, or None if the lake is too damaged to say.
    """
    control, lower_name = stores.control, _clean_name(name).lower()
    # Without the lock, a new scan of the player could be published between the query and the decision.
    with stores.home.lock(PUBLISHER_LOCK):
        affected = _vods_of_player(stores, lower_name)
        with hides.changing(stores.home, control, player=lower_name), control.transaction():
            if not decisions.set_player_hidden(control, lower_name, hidden) and not hidden:
                raise BadInput(
                    f"{lower_name} is not hidden. `bazaarghost sql 'from operator.hidden_players'` lists who is."
                )
            # What is published of a changed VOD may show the player where the lake no longer does.
            changed = [change.vod_id for change in unpublished.changes(control)]
            everywhere = vods.ids_worth_checking(control) if affected is None else affected
            unpublished.mark(control, {*everywhere, *changed}, urgent=True)
    return None if affected is None else len(affected)


def _vods_of_player(stores: Stores, lower_name: str) -> list[str] | None:
    with suppress(LakeDamaged, OSError):
        completeness.require_complete(stores)
        with open_warehouse(stores) as session:
            return vods_of_player(session, lower_name)
    return None


def set_streamer_hidden(stores: Stores, streamer_id: str, hidden: bool) -> None:
    """Hiding also unvets, so that nothing more of theirs is scanned."""
    with hides.changing(stores.home, stores.control, streamer=streamer_id), stores.control.transaction():
        streamers.set_hidden(stores.control, streamer_id, hidden)
        unpublished.mark(stores.control, vods.all_ids(stores.control, streamer_id), urgent=True)


def open_reports(stores: Stores, limit: int = 200) -> list[reports.Report]:
    """Visitors' reports, oldest first, each with the name and the winner shown now."""
    found = reports.oldest_open(stores.control, limit)
    with open_warehouse(stores, {report.vod_id for report in found}) as session:
        shown = names_and_winners(session)
    return [replace(report, **shown.get(report.matchup_id, {})) for report in found]


def accept_report(stores: Stores, report_id: int) -> None:
    with stores.control.transaction():
        report = close_report(stores, report_id, "accepted")
        if report.suggested_name:
            correct_name(stores, report.matchup_id, report.suggested_name)
        if report.suggested_winner:
            correct_winner(stores, report.matchup_id, report.suggested_winner)


def dismiss_all_reports(stores: Stores) -> int:
    """Those still in the inbox too. Ours go first, to make room for them."""
    dismissed = len(reports.close(stores.control, None, "dismissed"))
    drain_reports(stores)
    return dismissed + len(reports.close(stores.control, None, "dismissed"))


def close_report(stores: Stores, report_id: int, state: Literal["accepted", "dismissed"]) -> reports.Report:
    for report in reports.close(stores.control, report_id, state):
        return report
    raise BadInput(f"There is no open report {report_id}.")


def _decide(stores: Stores, matchup_id: str, field: decisions.Field, value: str | bool | None) -> None:
    vod_id, _, slot = matchup_id.strip().rpartition("-")
    if not re.fullmatch(r"0|[1-9][0-9]{0,8}", slot) or not _may_exist(stores, vod_id, int(slot)):
        raise BadInput(f"There is no matchup {matchup_id!r}. `bazaarghost search` shows ids.")
    with stores.control.transaction():
        decisions.decide(stores.control, vod_id, int(slot), field, value)
        unpublished.mark(stores.control, [vod_id], urgent=True)


def _may_exist(stores: Stores, vod_id: str, slot: int) -> bool:
    """Where the lake cannot say, any second of a scanned chunk may hold a matchup."""
    with suppress(LakeDamaged, OSError):
        if any(found.slot == slot for scan in stores.lake.scans.read([vod_id]) for found in scan.detections):
            return True
        completeness.require_complete(stores, [vod_id])
        return False
    return any(slot <= ChunkKey.parse(each.chunk_key).end for each in chunks.results(stores.control, [vod_id]))


def _clean_name(text: str) -> str:
    name = unicodedata.normalize("NFKC", text).strip().removeprefix("@")
    if not re.fullmatch(rf"\S{{1,{MAX_NAME_LENGTH}}}", name) or not name.isprintable():
        raise BadInput(f"A name is 1 to {MAX_NAME_LENGTH} characters without spaces, not {text[:60]!r}.")
    return name
