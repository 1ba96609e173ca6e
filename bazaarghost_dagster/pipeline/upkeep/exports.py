"""Take an NDJSON export back in. It only adds what the home lacks, so doing it twice changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.scanning.merging import gap_seconds
from bazaarghost_dagster.pipeline.upkeep.ndjson import numbered_lines, read_videos
from bazaarghost_dagster.pipeline.upkeep.pruning import ARCHIVE_LOCK, VIDEOS_PER_BATCH
from bazaarghost_dagster.pipeline.upkeep.records import ArchivedVideo, VideoLine
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.changes import mark_unpublished, request_checks
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.control.vods import UNAVAILABLE
from bazaarghost_dagster.stores.lake.store import Lake, Row
from bazaarghost_dagster.stores.lake.tables import AVAILABILITY_CHECKS, PRUNED, SCANS, SEGMENTS, STREAMERS, VODS, Table
from bazaarghost_dagster.stores.postgres.connection import Connection

_AS_READ = {"slot", "time", "name", "state", "rank", "confidence"}
_OPENING_LINES = 5


def is_export(path: Path) -> bool:
    """Whether the file begins like an export, even one that cannot be imported. A pipe is left unread."""
    with suppress(BadInput):
        for number, line in numbered_lines(path) if path.is_file() else ():
            if '"archived_video"' in line or '"archived_matchup"' in line or line.startswith("matchup_id"):
                return True
            if number >= _OPENING_LINES:
                break
    return False


def import_export(stores: Stores, path: Path) -> int:
    """Returns how many matchups came back. The whole file is checked before anything is stored."""
    if next(numbered_lines(path), (0, ""))[1].startswith("matchup_id"):
        raise BadInput(f"{path} is a CSV export, which is for reading only. Only NDJSON exports can be imported.")
    if not sum(1 for _ in read_videos(path)):
        raise BadInput(f"{path} is empty.")
    restored = 0
    with stores.home.lock(ARCHIVE_LOCK):
        for batch in _batches(read_videos(path)):
            _add_to_catalog(stores, batch)
            restored += _add_scans(stores, batch)
    return restored


def _batches(videos: Iterable[ArchivedVideo]) -> Iterator[list[ArchivedVideo]]:
    batch: dict[str, ArchivedVideo] = {}
    for archived in videos:
        # Exports joined end to end can hold a video twice.
        if len(batch) == VIDEOS_PER_BATCH or archived.video.vod_id in batch:
            yield list(batch.values())
            batch = {}
        batch[archived.video.vod_id] = archived
    yield list(batch.values())


def _add_to_catalog(stores: Stores, batch: list[ArchivedVideo]) -> None:
    videos = [archived.video for archived in batch]
    streamers = {video.streamer.streamer_id: video.streamer.model_dump() for video in videos if video.streamer}
    checks = {(v.vod_id, c.checked_at): c.model_dump() | {"vod_id": v.vod_id} for v in videos for c in v.checks}
    segments = [v.segments.model_dump() | {"vod_id": v.vod_id, "recording": False} for v in videos if v.segments]
    _add_missing(stores.lake, STREAMERS, list(streamers.values()))
    _add_missing(stores.lake, AVAILABILITY_CHECKS, list(checks.values()))
    _add_missing(stores.lake, SEGMENTS, segments)
    _add_missing(stores.lake, VODS, [_vod_row(video) for video in videos])
    for streamer in streamers.values():
        stores.control.execute(
            """
            insert into control.streamers (streamer_id, login, display_name)
            values (%(streamer_id)s, %(login)s, %(display_name)s) on conflict do nothing
            """,
            streamer,
        )
    query = "select vod_id from control.vods where vod_id = any(%s)"
    known = set(column(stores.control, query, [[video.vod_id for video in videos]]))
    # For a video that this home knows, its own decisions are the later ones.
    new = [archived for archived in batch if archived.video.vod_id not in known]
    _hide(stores, [archived.video for archived in new])
    with stores.control.transaction():
        for archived in new:
            _register(stores.control, archived)


def _add_missing(lake: Lake, table: Table, rows: list[Row]) -> None:
    owner = table.key[0]
    with lake.sole_writer(table) as write:
        known = {row[owner] for row in lake.read(table, {row[owner] for row in rows})}
        write(table, [{name: row[name] for name in table.columns} for row in rows if row[owner] not in known])


def _vod_row(video: VideoLine) -> Row:
    return dict(video) | {"streamer_id": video.streamer and video.streamer.streamer_id}


def _hide(stores: Stores, videos: list[VideoLine]) -> None:
    hidden = set(column(stores.control, "select lower_name from control.hidden_players"))
    for name in {name for video in videos for name in video.hidden_players} - hidden:
        moderation.set_player_hidden(stores, name, True)
    for streamer_id in {video.streamer.streamer_id for video in videos if video.streamer and video.streamer.is_hidden}:
        moderation.set_streamer_hidden(stores, streamer_id, True)


def _register(control: Connection, archived: ArchivedVideo) -> None:
    video = archived.video
    control.execute(
        """
        insert into control.vods
            (vod_id, streamer_id, source, started_at, added_by_operator, stage, eligible, parked_at, parked_reason)
        values (
            %(vod_id)s, %(streamer_id)s, %(source)s, %(started_at)s, %(added_by_operator)s, 'listed', true,
            %(archived_at)s, %(parked_reason)s
        )
        on conflict do nothing
        """,
        _vod_row(video) | {"parked_reason": UNAVAILABLE + video.reason},
    )
    for matchup in archived.matchups:
        if matchup.corrected_name or matchup.removed:
            control.execute(
                "insert into control.corrections (vod_id, slot, name, removed) values (%s, %s, %s, %s) "
                "on conflict do nothing",
                [video.vod_id, matchup.slot, matchup.corrected_name, matchup.removed],
            )


def _add_scans(stores: Stores, batch: list[ArchivedVideo]) -> int:
    vod_ids = [archived.video.vod_id for archived in batch]
    planned = defaultdict(list)
    for chunk in stores.control.execute("select * from control.chunks where vod_id = any(%s)", [vod_ids]):
        planned[chunk["vod_id"]].append(chunk)
    exported = [scan for each in batch for scan in _scan_rows(each) if _fits(scan, planned[scan["vod_id"]])]
    with stores.lake.sole_writer(SCANS) as write:
        stored = {scan["chunk_key"]: scan for scan in stores.lake.read(SCANS, vod_ids)}
        merged = {scan["chunk_key"]: _filled(stored.get(scan["chunk_key"]), scan) for scan in exported}
        changed = {key: scan for key, scan in merged.items() if scan != stored.get(key)}
        write(SCANS, list(changed.values()))
    with stores.control.transaction():
        _note_chunks(stores.control, list(merged.values()), set(changed))
        mark_unpublished(stores.control, vod_ids, urgent=False)
        request_checks(stores.control, vod_ids)
    return sum(_count(scan) - (_count(stored[key]) if key in stored else 0) for key, scan in changed.items())


def _scan_rows(archived: ArchivedVideo) -> Iterator[Row]:
    for scan in archived.video.scans:
        matchups = [matchup for matchup in archived.matchups if matchup.chunk_key == scan.chunk_key]
        yield scan.model_dump() | {
            "vod_id": archived.video.vod_id,
            "detections": [matchup.model_dump(include=_AS_READ) for matchup in matchups],
            "crops": [{"slot": matchup.slot, "jpeg": matchup.crop} for matchup in matchups if matchup.crop],
        }


def _fits(scan: Row, chunks: list[Row]) -> bool:
    """Not where this home has cut the same seconds into other chunks."""
    return all(
        chunk["chunk_key"] == scan["chunk_key"]
        for chunk in chunks
        if chunk["start_second"] < scan["end_second"] and scan["start_second"] < chunk["end_second"]
    )


def _filled(stored: Row | None, exported: Row) -> Row:
    """The stored scan with its pruned detections put back. What a later scan found is kept."""
    if stored is None:
        return exported
    pruned = {detection["slot"] for detection in stored["detections"] if detection["state"] == PRUNED}
    back = {detection["slot"]: detection for detection in exported["detections"] if detection["slot"] in pruned}
    return stored | {
        "gaps": exported["gaps"] if back and stored["scanned_at"] == exported["scanned_at"] else stored["gaps"],
        "detections": [back.get(detection["slot"], detection) for detection in stored["detections"]],
        "crops": stored["crops"] + [crop for crop in exported["crops"] if crop["slot"] in back],
    }


def _count(scan: Row) -> int:
    return sum(detection["state"] != PRUNED for detection in scan["detections"])


def _note_chunks(control: Connection, scans: list[Row], changed: set[str]) -> None:
    """A chunk that was waiting to be scanned only because it had been pruned need wait no more."""
    with control.cursor() as cursor:
        cursor.executemany(
            """
            insert into control.chunks as chunk (
                chunk_key, vod_id, start_second, end_second, lane, state, percent,
                scanned_at, matchups, mean_confidence, gap_seconds, worker_version, profile_digest
            )
            values (
                %(chunk_key)s, %(vod_id)s, %(start_second)s, %(end_second)s, 'backlog', %(state)s, %(percent)s,
                %(scanned_at)s, %(matchups)s, %(confidence)s, %(gap_seconds)s, %(worker_version)s, %(profile_digest)s
            )
            on conflict (chunk_key) do update
            set (state, percent, scanned_at, matchups, mean_confidence, gap_seconds, worker_version, profile_digest) = (
                excluded.state, excluded.percent, excluded.scanned_at, excluded.matchups, excluded.mean_confidence,
                excluded.gap_seconds, excluded.worker_version, excluded.profile_digest
            )
            where %(changed)s and chunk.lease_id is null
            """,
            [_chunk_row(scan) | {"changed": scan["chunk_key"] in changed} for scan in scans],
        )


def _chunk_row(scan: Row) -> Row:
    confidences = [detection["confidence"] for detection in scan["detections"] if detection["name"]]
    return scan | {
        "state": "pending" if scan["gaps"] else "done",
        "percent": 0 if scan["gaps"] else 100,
        "matchups": _count(scan),
        "confidence": fmean(confidences) if confidences else None,
        "gap_seconds": gap_seconds(scan),
    }
