"""Store the earlier index. It only adds what the home lacks, so it can be stopped, and run again."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.base.records import ChunkKey, Scan, Segments, Streamer
from bazaarghost_dagster.pipeline.catalog.planning import plan
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.pipeline.upkeep.earlier_index import people
from bazaarghost_dagster.pipeline.upkeep.earlier_index.converting import (
    WORKER_VERSION,
    EarlierVod,
    earlier_vods,
    scans_of,
    with_missing,
)
from bazaarghost_dagster.pipeline.upkeep.earlier_index.tables import Tables
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import check_requests, chunks, news, streamers, unpublished, vods
from bazaarghost_dagster.stores.control.waiting_work import announce

_VODS_PER_WRITE, _MATCHUPS_PER_WRITE = 500, 30_000


def import_index(
    stores: Stores, tables: Tables, advance: Callable[[int], object], *, dry_run: bool
) -> tuple[Counter[str], list[str]]:
    """Returns how many of each thing were new, and the ids of all the VODs that the earlier system had read."""
    control, counts, vod_ids = stores.control, Counter[str](), list[str]()
    channels = dict[str, Streamer]()

    def add_streamers(ids: set[str]) -> None:
        new = people.new_streamers(stores, tables, ids - channels.keys())
        channels.update({each.streamer_id: each for each in new})
        if new and not dry_run:
            store_streamers(stores, new)

    add_streamers({row.id for row in tables.streamers})
    # VODs go before the vetting, or the backlog would begin on those that are read already.
    for batch in in_batches(earlier_vods(tables), _VODS_PER_WRITE, lambda e: len(e.matchups), _MATCHUPS_PER_WRITE):
        add_streamers({str(each.vod.streamer_id) for each in batch})
        vod_ids += [each.vod.vod_id for each in batch]
        with stores.lake.locked():
            before = {scan.key: scan for scan in stores.lake.scans.read([each.vod.vod_id for each in batch])}
            scans = _new_scans(stores, batch, before)
            if scans and not dry_run:
                _store(stores, batch, scans)
        counts["VOD"] += len({scan.key.vod_id for scan in scans})
        counts["matchup"] += sum(len(scan.detections) for scan in scans)
        counts["matchup"] -= sum(len(before[scan.key].detections) for scan in scans if scan.key in before)
        advance(len(batch))
    counts["streamer"] = len(channels)
    with control.transaction(force_rollback=dry_run):
        streamers.register(control, channels.values())
        counts.update(people.approve(control, tables))
        counts.update(people.add_followers(stores, tables))
        changed = ["streamers"] if counts["streamer"] or counts["vetted"] or counts["profile"] else []
        changed += ["vods", "segments", "chunks"] if counts["VOD"] else []
        announce(control, "Imported from the earlier system.", *changed)
    return counts, vod_ids


def _new_scans(stores: Stores, batch: Sequence[EarlierVod], before: Mapping[ChunkKey, Scan]) -> list[Scan]:
    """Chunks that are planned here keep their edges. Those that are scanned here, or being scanned, are left alone."""
    window, now = stores.home.settings(SchedulingSettings).window_seconds, datetime.now(UTC)
    ours: dict[str, list[chunks.Chunk]] = {each.vod.vod_id: [] for each in batch}
    for chunk in chunks.select(stores.control, chunks.Selection(vod_ids=list(ours))):
        ours[chunk.vod_id].append(chunk)
    scans = []
    for each in batch:
        planned = ours[each.vod.vod_id]
        waiting = [c.span for c in planned if not c.scanned_at and c.state in ("pending", "failed")]
        covered = [span for span in waiting if any(map(span.overlaps, each.spans))]
        scans += scans_of(each, covered + plan(each.spans, [chunk.span for chunk in planned], window), now)
        imported = [
            c.span for c in planned if c.worker_version == WORKER_VERSION and c.state not in ("leased", "running")
        ]
        again = (scan for scan in scans_of(each, imported, now) if scan.key in before)
        scans += filter(None, (with_missing(before[scan.key], scan) for scan in again))
    return scans


def _store(stores: Stores, batch: Sequence[EarlierVod], scans: Sequence[Scan]) -> None:
    lake, control, vod_ids = stores.lake, stores.control, {scan.key.vod_id for scan in scans}
    taken = [each for each in batch if each.vod.vod_id in vod_ids]
    segments = [Segments(each.vod.vod_id, "confirmed", None, each.vod.duration, False, each.spans) for each in taken]
    vods.add_scanned(control, [each.vod for each in taken], segments)
    lake.scans.replace(scans)
    with control.transaction():
        chunks.note_imported(control, scans)
        news.note_told_elsewhere(control, {each.vod.vod_id: each.told_until for each in taken})
        unpublished.mark(control, vod_ids, urgent=False)
        check_requests.add(control, vod_ids)
