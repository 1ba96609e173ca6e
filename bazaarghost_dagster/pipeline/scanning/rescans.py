"""Weigh what a rescan read against what was there, and hold it if it would lose too much."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime

from bazaarghost_dagster.base.records import FOLLOWING, Changes, ChunkKey, Scan
from bazaarghost_dagster.pipeline.catalog.held import report_held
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
    old_slots = {each.slot for scan in before for each in scan.matchups}
    names = {each.slot: each.name for scan in after for each in scan.matchups}
    earlier = {scan.key: scan.matchups for scan in before if FOLLOWING not in (gap.reason for gap in scan.gaps)}
    changes = {}
    for scan in (scan for scan in after if scan.key in earlier):
        old = [each for each in earlier[scan.key] if each.slot not in removed]
        # Nobody can search for a matchup that has lost its name.
        found = [each for each in old if each.slot in names and (names[each.slot] or not each.name)]
        kept = sum(names[each.slot] == each.name for each in found)
        new = sum(each.slot not in old_slots for each in scan.matchups)
        changes[str(scan.key)] = Changes(kept, len(found) - kept, len(old) - len(found), new)
    return changes


def merged(before: Sequence[Scan], readings: Mapping[str, Reading]) -> dict[str, Scan]:
    """All of a video's scans, as they would be with these readings."""
    scans = {str(scan.key): scan for scan in before}
    for key, each in sorted(readings.items()):
        now = datetime.now(UTC)
        scans[key] = merge_scan(ChunkKey.parse(key), each.result, each.detections, list(scans.values()), now)
    return scans


def to_store(control: Connection, vod_id: str, before: Sequence[Scan], fresh: Mapping[str, Reading]) -> list[Scan]:
    """The scans that the lake may take now. A rescan that loses or renames a matchup is judged with its whole video."""
    earlier = rescans.unapplied(control, vod_id)
    readings = earlier | dict(fresh)
    after, removed = merged(before, readings), rescans.removed_slots(control, vod_id)
    changes = {key: each for key, each in compare(before, list(after.values()), removed).items() if key in readings}
    rescans.note_changes(control, changes)
    doubtful = {key: readings[key] for key, each in changes.items() if each.lost or each.renamed}
    is_held = False
    if doubtful and not rescans.is_under_way(control, vod_id):
        lost_earlier = rescans.lost_meanwhile(control, vod_id, readings)
        matchups = lost_earlier + sum(each.slot not in removed for scan in before for each in scan.matchups)
        is_held = loses_too_much(lost_earlier + Changes.total(changes.values()).lost, matchups)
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
                after = merged(stores.lake.scans.read([vod_id], crops=True), readings)
                stores.lake.scans.replace(scans := [after[key] for key in readings])
                chunks.note_results(control, scans)
                unpublished.mark(control, [vod_id], urgent=True)
            elif readings:
                rescans.note_changes(control, dict.fromkeys(readings))
    for subject in {chunk.subject for chunk in decided}:
        report_held(control, subject)
    announce(control, f"A rescan was {'accepted' if accept else 'discarded'}.", chunk_keys=chunks.keys_of(decided))
    return Changes.total(Changes(*chunk.changes or ()) for chunk in decided)
