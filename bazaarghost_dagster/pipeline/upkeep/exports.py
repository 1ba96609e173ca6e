"""Take an NDJSON export back in. It only adds what the home lacks, so doing it twice changes nothing."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.records import PRUNED, AvailabilityCheck, Scan, Span
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.upkeep.ndjson import numbered_lines, read_videos
from bazaarghost_dagster.pipeline.upkeep.pruning import ARCHIVE_LOCK, VIDEOS_PER_BATCH, clear_up_after_a_kill
from bazaarghost_dagster.pipeline.upkeep.records import ArchivedVideo, VideoLine
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import (
    check_requests,
    chunks,
    decisions,
    held_names,
    news,
    streamers,
    unpublished,
    vods,
)

_OPENING_LINES = 5
_BYTES_PER_BATCH = 30_000_000


@dataclass
class Restored:
    matchups: int = 0
    chunk_keys: list[str] = field(default_factory=list)  # those whose detections changed


def is_export(path: Path) -> bool:
    """Whether the file begins like an export, even one that cannot be imported. A pipe is left unread."""
    with suppress(BadInput):
        for number, line in numbered_lines(path) if path.is_file() else ():
            if '"archived_video"' in line or '"archived_matchup"' in line or line.startswith("matchup_id"):
                return True
            if number >= _OPENING_LINES:
                break
    return False


def import_export(stores: Stores, path: Path) -> Restored:
    """The whole file is checked before anything is stored."""
    if next(numbered_lines(path), (0, ""))[1].startswith("matchup_id"):
        raise BadInput(f"{path} is a CSV export, which is for reading only. Only NDJSON exports can be imported.")
    if not sum(1 for _ in read_videos(path)):
        raise BadInput(f"{path} is empty.")
    restored = Restored()
    with stores.home.lock(ARCHIVE_LOCK):
        clear_up_after_a_kill(stores)
        for batch in _batches(read_videos(path)):
            _add_checks(stores, [archived.video for archived in batch])
            _add_to_catalog(stores, batch)
            _add_scans(stores, batch, restored)
    return restored


def _batches(videos: Iterable[ArchivedVideo]) -> Iterator[list[ArchivedVideo]]:
    for some in in_batches(videos, VIDEOS_PER_BATCH, _bytes_in_memory, _BYTES_PER_BATCH):
        batch: dict[str, ArchivedVideo] = {}
        for archived in some:
            # Exports joined end to end can hold a video twice.
            if archived.video.vod_id in batch:
                yield list(batch.values())
                batch = {}
            batch[archived.video.vod_id] = archived
        yield list(batch.values())


def _bytes_in_memory(archived: ArchivedVideo) -> int:
    return sum(2_000 + len(matchup.crop or b"") for matchup in archived.matchups)


def _add_checks(stores: Stores, videos: list[VideoLine]) -> None:
    with stores.lake.locked():
        checked = {check.vod_id for check in stores.lake.checks.read([video.vod_id for video in videos])}
        checks = [AvailabilityCheck(v.vod_id, **dict(c)) for v in videos if v.vod_id not in checked for c in v.checks]
        stores.lake.checks.append(dict.fromkeys(checks))


def _add_to_catalog(stores: Stores, batch: list[ArchivedVideo]) -> None:
    """With their decisions. For a video that this home knows, its own are the later ones."""
    control = stores.control
    new = [archived for archived in batch if not vods.find(control, archived.video.vod_id)]
    videos = [archived.video for archived in new]
    channels = [replace(video.streamer.record(), platform=video.platform) for video in videos if video.streamer]
    streamers.register(control, channels, only_new=True)
    players = {name: name in video.exact_players for video in videos for name in video.hidden_players}
    for name in players.keys() - decisions.hidden_players(control).keys():
        moderation.set_player_hidden(stores, name, True, is_exact=players[name])
    for video in (video for video in videos if video.is_hidden):
        moderation.set_video_hidden(stores, video.vod_id, True)
    for streamer_id in {video.streamer.streamer_id for video in videos if video.streamer and video.streamer.is_hidden}:
        moderation.set_streamer_hidden(stores, streamer_id, True)
    with control.transaction():
        segments = [each.video.segments.record(each.video.vod_id) for each in batch if each.video.segments]
        vods.add_scanned(control, [video.record() for video in videos], segments)
        for v in videos:
            vods.mark_archived(
                control, v.vod_id, added_by_operator=v.added_by_operator, since=v.archived_at, reason=v.reason
            )
            for name, decision in v.held_names.items():
                held_names.add(control, v.streamer.streamer_id if v.streamer else v.vod_id, name, decision)
            if v.public_url:
                decisions.set_public_address(control, v.vod_id, v.public_url)
        # A restore keeps the corrections of videos that it drops.
        corrected = {(each.vod_id, each.slot) for each in decisions.corrections(control)}
        for matchup in (m for archived in new for m in archived.matchups if (m.vod_id, m.slot) not in corrected):
            if matchup.corrected_name:
                decisions.decide(control, matchup.vod_id, matchup.slot, "name", matchup.corrected_name)
            if matchup.corrected_winner:
                decisions.decide(control, matchup.vod_id, matchup.slot, "winner", matchup.corrected_winner)
            if matchup.removed:
                decisions.decide(control, matchup.vod_id, matchup.slot, "removed", True)


def _add_scans(stores: Stores, batch: list[ArchivedVideo], restored: Restored) -> None:
    control, vod_ids = stores.control, [archived.video.vod_id for archived in batch]
    news.keep_quiet(control, vod_ids)
    planned = {vod_id: chunks.planned_spans(control, vod_id) for vod_id in vod_ids}
    exported = [scan for archived in batch for scan in archived.scans() if _fits(scan, planned[scan.key.vod_id])]
    with stores.lake.locked():
        stored = {scan.key: scan for scan in stores.lake.scans.read(vod_ids, crops=True)}
        merged = [_filled(stored[scan.key], scan) if scan.key in stored else scan for scan in exported]
        changed = {scan.key: scan for scan in merged if scan != stored.get(scan.key)}
        stores.lake.scans.replace(list(changed.values()))
        with control.transaction():
            chunks.note_imported(
                control, [s for s in merged if s.key in changed or _span(s) not in planned[s.key.vod_id]]
            )
            unpublished.mark(control, vod_ids, urgent=False)
            check_requests.add(control, vod_ids)
    for key, scan in changed.items():
        restored.matchups += len(scan.matchups) - (len(stored[key].matchups) if key in stored else 0)
        restored.chunk_keys.append(str(key))


def _fits(scan: Scan, planned: list[Span]) -> bool:
    """Not where this home has cut the same seconds into other chunks."""
    return all(span == _span(scan) for span in planned if span.overlaps(_span(scan)))


def _span(scan: Scan) -> Span:
    return Span(scan.key.start, scan.key.end)


def _filled(stored: Scan, exported: Scan) -> Scan:
    """The stored scan with its pruned detections put back. What a later scan found is kept."""
    if stored.is_lost and exported.detections:
        kept = {each.slot: each for each in (*stored.detections, *exported.detections, *stored.matchups)}
        detections = tuple(sorted(kept.values(), key=lambda each: each.time))
        return replace(stored, gaps=exported.gaps, detections=detections, crops=exported.crops | stored.crops)
    pruned = {detection.slot for detection in stored.detections if detection.state == PRUNED}
    back = {detection.slot: detection for detection in exported.detections if detection.slot in pruned}
    # A prune or an import that was killed may have left the very same scan without its crops or its true gaps.
    is_same = stored.scanned_at == exported.scanned_at and bool(exported.detections)
    return replace(
        stored,
        gaps=exported.gaps if is_same and exported.gap_seconds < stored.gap_seconds else stored.gaps,
        detections=tuple(back.get(detection.slot, detection) for detection in stored.detections),
        crops={slot: jpeg for slot, jpeg in exported.crops.items() if is_same or slot in back} | stored.crops,
    )
