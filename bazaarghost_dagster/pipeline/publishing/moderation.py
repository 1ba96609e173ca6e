"""The operator's decisions about what is shown. They live in Postgres, so rescans and rebuilds keep them."""

import re
from collections.abc import Collection
from contextlib import suppress

from bazaarghost_dagster.base.errors import BadInput, LakeDamaged
from bazaarghost_dagster.base.names import checked_name, clean_name, lowered
from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.pipeline.catalog.saved_previews import blank_hidden_players, delete_preview
from bazaarghost_dagster.pipeline.publishing.hide_plan import HidePlan, plan_hide
from bazaarghost_dagster.pipeline.publishing.settings import PUBLISHER_LOCK
from bazaarghost_dagster.pipeline.scanning import unseen_frames
from bazaarghost_dagster.stores import Stores, hides
from bazaarghost_dagster.stores.control import (
    check_requests,
    chunks,
    decisions,
    streamers,
    unpublished,
    vods,
    waiting_work,
)
from bazaarghost_dagster.stores.lake import completeness


def correct_name(stores: Stores, matchup_id: str, name: str | None) -> None:
    """With None, the name is again as it was read."""
    _decide(stores, matchup_id, "name", None if name is None else checked_name(name))


def correct_winner(stores: Stores, matchup_id: str, winner: decisions.CorrectedWinner) -> None:
    _decide(stores, matchup_id, "winner", winner)


def undo_corrections(stores: Stores, matchup_id: str) -> None:
    _decide(stores, matchup_id, "name", None)
    _decide(stores, matchup_id, "winner", None)


def set_removed(stores: Stores, matchup_id: str, removed: bool) -> None:
    _decide(stores, matchup_id, "removed", removed)


def hide_player(stores: Stores, name: str) -> HidePlan:
    """Takes the name in any case, and its look-alikes and covered starts where the reading is doubtful."""
    is_exact = decisions.hidden_players(stores.control).get(lowered(checked_name(name)), True)
    return set_player_hidden(stores, name, True, is_exact=is_exact)


def set_player_hidden(stores: Stores, name: str, hidden: bool, *, is_exact: bool = False) -> HidePlan:
    """A hide that is not exact takes sure readings too, as those in earlier exports do."""
    control = stores.control
    # Without the lock, a new scan of the player could be published between the query and the decision.
    with stores.home.lock(PUBLISHER_LOCK):
        plan = plan_hide(stores, name)
        lower_name = lowered(plan.name) if hidden else _as_stored(stores, lowered(plan.name))
        with hides.changing(stores.home, control, player=lower_name), control.transaction():
            if hidden:
                decisions.hide_player(control, lower_name, is_exact=is_exact)
            else:
                decisions.unhide_player(control, lower_name)
            # What is published of a changed VOD may show the player where the lake no longer does.
            affected = {change.vod_id for change in unpublished.changes(control)}
            if plan.spellings is None:
                affected.update(vods.ids_worth_checking(control))
            affected.update(vod_id for each in plan.spellings or () for vod_id in each.vod_ids)
            _note(stores, f"A player is {_hidden(hidden)}.", affected)
    # A full disk must not keep the hide from going out. The next publication tries again.
    with suppress(OSError):
        blank_hidden_players(stores)
    return plan


def _as_stored(stores: Stores, lower_name: str) -> str:
    """An early hide may have been stored with the invisible characters that it was pasted with."""
    for stored in sorted(decisions.hidden_players(stores.control), key=len):
        if clean_name(stored) == lower_name:
            return stored
    raise BadInput(f"{lower_name} is not hidden. `bazaarghost sql 'from operator.hidden_players'` lists who is.")


def set_video_hidden(stores: Stores, vod_id: str, hidden: bool) -> None:
    """A hidden video is scanned no further."""
    control = stores.control
    with hides.changing(stores.home, control, video=vod_id), control.transaction():
        if not hidden and vod_id not in decisions.hidden_videos(control):
            raise BadInput(f"Video {vod_id} is not hidden.")
        decisions.set_video_hidden(control, vod_id, hidden)
        if hidden and (vod := vods.find(control, vod_id)):
            waiting_work.drop(control, "video", vod.source)
        _note(stores, f"Video {vod_id} is {_hidden(hidden)}.", [vod_id])
    with suppress(OSError):
        unseen_frames.tidy(stores)


def set_public_address(stores: Stores, vod_id: str, url: str) -> None:
    if not vods.find(stores.control, vod_id):
        raise BadInput(f"There is no video {vod_id}.")
    with stores.control.transaction():
        decisions.set_public_address(stores.control, vod_id, url)
        check_requests.add(stores.control, [vod_id])
        _note(stores, f"Video {vod_id} has a public address.", [vod_id])


def set_streamer_hidden(stores: Stores, streamer_id: str, hidden: bool) -> None:
    """Hiding also unvets, so that nothing more of theirs is scanned."""
    with hides.changing(stores.home, stores.control, streamer=streamer_id), stores.control.transaction():
        streamers.set_hidden(stores.control, streamer_id, hidden)
        _note(stores, f"Streamer {streamer_id} is {_hidden(hidden)}.", vods.all_ids(stores.control, streamer_id))
    with suppress(OSError):
        if hidden:
            delete_preview(stores.home, streamer_id)
        unseen_frames.tidy(stores)


def split_id(matchup_id: str) -> tuple[str, int]:
    """Its VOD's id and its slot."""
    vod_id, _, slot = matchup_id.strip().rpartition("-")
    if not re.fullmatch(r"0|[1-9][0-9]{0,8}", slot):
        raise _no_such_matchup(matchup_id)
    return vod_id, int(slot)


def _no_such_matchup(matchup_id: str) -> BadInput:
    return BadInput(f"There is no matchup {matchup_id!r}. `bazaarghost search` shows ids.")


def _decide(stores: Stores, matchup_id: str, field: decisions.Field, value: str | bool | None) -> None:
    vod_id, slot = split_id(matchup_id)
    if not _may_exist(stores, vod_id, slot):
        raise _no_such_matchup(matchup_id)
    with stores.control.transaction():
        decisions.decide(stores.control, vod_id, slot, field, value)
        _note(stores, f"The `{field}` of matchup {vod_id}-{slot} was decided.", [vod_id])


def _note(stores: Stores, description: str, vod_ids: Collection[str]) -> None:
    """Dagster keeps the description, so it must not name a player."""
    unpublished.mark(stores.control, vod_ids, urgent=True)
    waiting_work.announce(stores.control, description, "operator_decisions")


def _hidden(hidden: bool) -> str:
    return "hidden" if hidden else "no longer hidden"


def _may_exist(stores: Stores, vod_id: str, slot: int) -> bool:
    """Where the lake cannot say, any second of a scanned chunk may hold a matchup."""
    with suppress(LakeDamaged, OSError):
        if any(found.slot == slot for scan in stores.lake.scans.read([vod_id]) for found in scan.detections):
            return True
        completeness.require_complete(stores, [vod_id])
        return False
    return any(slot <= ChunkKey.parse(each.chunk_key).end for each in chunks.results(stores.control, [vod_id]))
