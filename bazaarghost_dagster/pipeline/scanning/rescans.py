"""Weigh what a rescan read against what was there, and hold it if it would lose too much."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime

from bazaarghost_dagster.base.records import EDITED, FOLLOWING, MOVED, Changes, ChunkKey, Scan, StoredDetection
from bazaarghost_dagster.pipeline.catalog.held import report_held
from bazaarghost_dagster.pipeline.scanning import unseen_frames
from bazaarghost_dagster.pipeline.scanning.merging import merge_scan
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, rescans, unpublished
from bazaarghost_dagster.stores.control.rescans import Reading
from bazaarghost_dagster.stores.control.waiting_work import announce
from bazaarghost_dagster.stores.postgres.connection import Connection

_MOST_LOST_SHARE = 0.2


def loses_too_much(lost: int, matchups: int) -> bool:
    return lost > _MOST_LOST_SHARE * matchups and (lost >= 2 or matchups == 1)


def compare(before: Sequence[Scan], after: Sequence[Scan], removed: Collection[int]) -> dict[str, Changes]:
    """Takes all the scans of one video, as a matchup can cross into the next chunk. False detections are no loss."""
    earlier = {scan.key: _earlier_matchups(scan) for scan in before if not scan.has_gap(FOLLOWING)}
    old_slots = {each.slot for matchups in earlier.values() for each in matchups}
    now = {each.slot: each for scan in after for each in scan.matchups}
    changes = {}
    for scan in (scan for scan in after if scan.key in earlier):
        old = [each for each in earlier[scan.key] if each.slot not in removed]
        found = [each for each in old if each.slot in now and not _is_spoilt(each, now[each.slot])]
        kept = sum(now[each.slot].name == each.name for each in found)
        new = sum(each.slot not in old_slots for each in scan.matchups)
        changes[str(scan.key)] = Changes(kept, len(found) - kept, len(old) - len(found), new)
    return changes


def _earlier_matchups(scan: Scan) -> list[StoredDetection]:
    return [each for each in scan.detections if MOVED in each.flags] if scan.has_gap(EDITED) else scan.matchups


def _is_spoilt(old: StoredDetection, new: StoredDetection) -> bool:
    """Nobody finds a matchup that has lost its name, or the end of it."""
    is_cut = old.state == "complete" and new.state == "partial" and new.name != old.name
    return is_cut or bool(old.name and not new.name)


def merged(
    control: Connection, vod_id: str, before: Sequence[Scan], readings: Mapping[str, Reading]
) -> dict[str, Scan]:
    """All of a video's scans, as they would be with these readings."""
    scans, decided = {str(scan.key): scan for scan in before}, rescans.decided_slots(control, vod_id)
    for key, each in sorted(readings.items()):
        now = datetime.now(UTC)
        scans[key] = merge_scan(ChunkKey.parse(key), each.result, each.detections, list(scans.values()), now, decided)
    return scans


def to_store(
    control: Connection, vod_id: str, before: Sequence[Scan], after: Mapping[str, Scan], readings: Mapping[str, Reading]
) -> list[Scan]:
    """The `merged` scans that the lake may take now. A rescan that changes a matchup is judged with its whole video.

    Settle the readings' attempts first, or their chunks would count as still to come.
    """
    earlier = rescans.unapplied(control, vod_id)
    removed = {slot for slot, is_removed in rescans.decided_slots(control, vod_id).items() if is_removed}
    changes = {key: each for key, each in compare(before, list(after.values()), removed).items() if key in readings}
    rescans.note_changes(control, changes)
    # After an edit there is nothing to keep. What fills a gap is no doubtful find.
    was_whole = {str(scan.key): not scan.gaps for scan in before if not scan.has_gap(EDITED)}
    doubtful = {
        key: readings[key]
        for key, each in changes.items()
        if key in was_whole and (each.lost or each.renamed or (each.new and was_whole[key]))
    }
    is_held = False
    if doubtful and not rescans.is_under_way(control, vod_id):
        lost_earlier = rescans.lost_meanwhile(control, vod_id, readings)
        matchups = lost_earlier + sum(each.slot not in removed for scan in before for each in scan.matchups)
        is_held = loses_too_much(lost_earlier + sum(changes[key].lost for key in doubtful), matchups)
        doubtful = doubtful if is_held else {}
    rescans.set_aside(control, doubtful, is_held=is_held)
    rescans.clear(control, earlier.keys() - doubtful.keys())
    if is_held or earlier:
        report_held(control, chunks.named(control, list(readings))[0].subject)
    return [after[key] for key in readings if key not in doubtful]


def decide(stores: Stores, vod_ids: Collection[str], *, accept: bool) -> Changes:
    """The operator's word on what rescans of these videos have left unapplied. Returns what that would change."""
    control, decided = stores.control, list[chunks.Chunk]()
    for vod_id in vod_ids:
        with stores.lake.locked(), control.transaction():
            readings = rescans.unapplied(control, vod_id)
            decided += chunks.named(control, readings)
            rescans.clear(control, readings)
            if readings and accept:
                before = stores.lake.scans.read([vod_id], crops=True)
                after = merged(control, vod_id, before, readings)
                stores.lake.scans.replace(scans := [after[key] for key in readings])
                chunks.note_results(control, scans)
                unpublished.mark(control, [vod_id], urgent=True)
            elif readings:
                rescans.note_changes(control, dict.fromkeys(readings))
    unseen_frames.tidy(stores)
    for subject in {chunk.subject for chunk in decided}:
        report_held(control, subject)
    announce(control, f"A rescan was {'accepted' if accept else 'discarded'}.", chunk_keys=chunks.keys_of(decided))
    return Changes.total(Changes(*chunk.changes or ()) for chunk in decided)
