"""Turn an attempt's output into what the lake holds for a chunk, given what was there before. Pure rules."""

import base64
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

from bazaarghost_dagster.base.records import LOST, PRUNED, ChunkKey, Scan, StoredDetection, subtract
from bazaarghost_dagster.pipeline.scanning.slots import SAME_MATCHUP_SECONDS, slots_for
from sfot.cards.records import BoardCard
from sfot.records import Detection, Gap, Result, UnseenFight

# Twitch's stated length and the sum of a playlist's segments differ by less than this.
LENGTH_TOLERANCE_SECONDS = 10
# The first worker version that counts the clock's fights.
_COUNTS_FIGHTS = 4

_Board = tuple[BoardCard, ...] | None


def unscanned(chunk: ChunkKey, result: Result) -> list[Gap]:
    """The worker's gaps, and the end of the chunk if the playlist did not reach it yet."""
    gaps = list(result.gaps)
    if result.end is not None and result.end < chunk.end - LENGTH_TOLERANCE_SECONDS:
        gaps.append(Gap(start=max(result.end, chunk.start), end=chunk.end, reason="the video is shorter than listed"))
    return gaps


def merge_scan(
    chunk: ChunkKey,
    result: Result,
    found: Sequence[Detection],
    vod_scans: Sequence[Scan],
    now: datetime,
    decided: Collection[int] = (),
) -> Scan:
    """New results replace the old, except in the new gaps. A matchup keeps its slot, and so its id, for good.

    `decided` holds the slots that have a correction. After a restore the lake may lack some.
    """
    gaps, unseen_fights = unscanned(chunk, result), list(result.unseen_fights)
    others = [old for scan in vod_scans if scan.key != chunk for old in scan.matchups]
    elsewhere = {old.slot for old in others}
    known = [old for scan in vod_scans for old in scan.detections if old.state != PRUNED or old.slot not in elsewhere]
    by_slot: dict[int, StoredDetection] = {}
    crops: dict[int, bytes] = {}
    known += [StoredDetection.place(slot, slot) for slot in set(decided) - {old.slot for old in known}]
    for slot, detection in zip(slots_for(found, known, {old.slot for old in known} - elsewhere), found, strict=True):
        by_slot[slot] = StoredDetection(**vars(replace(detection, chunk=None, evidence=None)), slot=slot)
        if detection.evidence:
            crops[slot] = base64.b64decode(detection.evidence)
    if before := next((scan for scan in vod_scans if scan.key == chunk), None):
        for old in (old for old in before.matchups if old.slot in by_slot):
            if before.worker_version == result.worker_version or result.unfetched_results:
                by_slot[old.slot] = _keeping_result(by_slot[old.slot], old)
            by_slot[old.slot] = _keeping_boards(by_slot[old.slot], old)
        hidden = {old.slot: old for old in before.detections if old.slot not in by_slot and _is_hidden(old.time, gaps)}
        by_slot |= hidden
        unseen_fights += [old for old in before.unseen_fights if _is_hidden(old.start, gaps)]
        # Replacing a crop rewrites its whole file, which the same name read again is not worth.
        same = {old.slot for old in before.matchups if old.name and _reading(old) == _reading(by_slot.get(old.slot))}
        crops |= {slot: jpeg for slot, jpeg in before.crops.items() if slot in same | (by_slot.keys() - crops.keys())}
        by_slot = {old.slot: old.as_place() for old in before.detections if old.slot not in elsewhere} | by_slot
        seen_before = list(subtract([(float(chunk.start), float(chunk.end))], [(g.start, g.end) for g in before.gaps]))
        gaps = [replace(gap, start=a, end=b) for gap in gaps for a, b in subtract([(gap.start, gap.end)], seen_before)]
        if before.is_lost and any(each.state == PRUNED for each in hidden.values()):
            gaps = [replace(gap, reason=LOST) for gap in gaps]
    detections = tuple(sorted(by_slot.values(), key=lambda detection: detection.time))
    scan = Scan(chunk, now, result.worker_version, result.profile_digest, tuple(gaps), detections, crops)
    scan = replace(scan, cards_digest=result.cards_digest, weights_digest=result.weights_digest)
    return _counting_fights(scan, unseen_fights, others) if result.worker_version >= _COUNTS_FIGHTS else scan


def _counting_fights(scan: Scan, candidates: Sequence[UnseenFight], others: Sequence[Detection]) -> Scan:
    """Each fight once: another attempt or the next chunk may have found its plate, or missed it too."""
    counted = [(each.time, each.day) for each in (*scan.matchups, *others) if each.day]
    unseen = []
    for fight in candidates:
        if not any(fight.is_at(time, day) for time, day in counted):
            counted.append((fight.start, fight.day))
            unseen.append(fight)
    fights = sum(bool(each.day) for each in scan.matchups) + len(unseen)
    return replace(scan, fights_on_clock=fights, unseen_fights=tuple(sorted(unseen, key=lambda each: each.start)))


def _reading(detection: Detection | None) -> tuple[object, ...] | None:
    return (detection.name, detection.state, detection.rank) if detection else None


def _keeping_result(new: StoredDetection, old: StoredDetection) -> StoredDetection:
    """It was read before, so this time a download failed."""
    if new.winner or not old.winner:
        return new
    return replace(new, day=old.day, wins=old.wins, winner=old.winner, decided=old.decided)


def _keeping_boards(new: StoredDetection, old: StoredDetection) -> StoredDetection:
    """A scan with fewer cards in its catalogue, or none, takes no card's name away."""
    return replace(
        new,
        board=_with_known_cards(new.board, old.board),
        streamer_board=_with_known_cards(new.streamer_board, old.streamer_board),
        hero=new.hero or old.hero,
        streamer_hero=new.streamer_hero or old.streamer_hero,
    )


def _with_known_cards(new: _Board, old: _Board) -> _Board:
    if new is None or not old:
        return old if new is None else new
    row: list[BoardCard] = []
    for card in (*(c for c in new if c.id), *(c for c in old if c.id), *(c for c in new if not c.id)):
        if not any(map(card.overlaps, row)):
            row.append(card)
    return tuple(sorted(row, key=lambda card: card.slot))


def _is_hidden(time: float, gaps: Sequence[Gap]) -> bool:
    """The screen goes on for some seconds after its start, so a gap just after that hides it too."""
    return any(gap.start - SAME_MATCHUP_SECONDS <= time < gap.end for gap in gaps)
