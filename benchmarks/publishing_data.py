"""Fill a home's lake and control tables in bulk, as two months of scanning would have."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from search_data import RANKS, WORDS, sightings

from bazaarghost_dagster.base.records import (
    AvailabilityCheck,
    ChunkKey,
    Lookup,
    Scan,
    Segments,
    Span,
    StoredDetection,
    Streamer,
    Vod,
)
from bazaarghost_dagster.pipeline.catalog.segments import store_segments
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.pipeline.catalog.vods import store_vods
from bazaarghost_dagster.platforms.twitch.platform import vod_url
from bazaarghost_dagster.stores.lake.models import materialize_matchups
from sfot.records import UnseenFight

STREAMERS = 400
CHUNKS_A_VOD = 6
CHUNK_SECONDS = 1800
DETECTIONS_A_CHUNK = 8
UNSEEN_A_CHUNK = 0.2
CHECKS_A_VOD = 20
CROP_BYTES = 2_500
# Their crops make a file of about the size that merges aim for.
VODS_A_FILE = 100


def catalog(stores, vods):
    """Takes (id, streamer id, start) for each."""
    length = CHUNKS_A_VOD * CHUNK_SECONDS
    titles = {vod_id: " ".join(random.Random(vod_id).choices(WORDS, k=14)) for vod_id, _, _ in vods}
    listed = [
        Vod(key, "twitch", streamer, vod_url(key), titles[key], start, length, True) for key, streamer, start in vods
    ]
    store_vods(stores, listed)
    whole = [Segments(key, "confirmed", recorded_seconds=length, spans=(Span(0, length),)) for key in titles]
    store_segments(stores, [Lookup(segments, "sure") for segments in whole])


def scan_of(rng, chunk, names, now):
    slots = [chunk.start + 200 * place for place in range(DETECTIONS_A_CHUNK)]
    detections = tuple(
        StoredDetection(
            slot=slot,
            time=slot + round(rng.random(), 2),
            name=name,
            state=state,
            rank=rng.choice(RANKS),
            confidence=round(rng.uniform(0.7, 1), 3),
        )
        for slot, (name, state) in zip(slots, names, strict=False)
    )
    scan = Scan(chunk, now, 1, None, (), detections, {slot: rng.randbytes(CROP_BYTES) for slot in slots})
    unseen = (UnseenFight(start=chunk.end - 90, end=chunk.end, day=9),) if rng.random() < UNSEEN_A_CHUNK else ()
    return replace(scan, fights_on_clock=len(detections) + len(unseen), unseen_fights=unseen)


def fill(stores, detections):
    rng, now = random.Random(1), datetime.now(UTC)
    names = iter(sightings(rng, detections, detections * 3 // 10, WORDS))
    store_streamers(stores, [Streamer(str(n), f"ch{n}", f"Ch{n}", retention_days=60) for n in range(STREAMERS)])
    count = -(-detections // (CHUNKS_A_VOD * DETECTIONS_A_CHUNK))
    vods = [
        (str(2_600_000_000 + n), str(rng.randrange(STREAMERS)), now - timedelta(days=58 * (1 - n / count)))
        for n in range(count)
    ]
    catalog(stores, vods)
    # A backlog goes by streamer, not by id, which is the worst order for skipping row groups.
    vod_ids = [vod[0] for vod in rng.sample(vods, count)]
    spans = [(n * CHUNK_SECONDS, (n + 1) * CHUNK_SECONDS) for n in range(CHUNKS_A_VOD)]
    for first in range(0, count, VODS_A_FILE):
        chunks = [ChunkKey(vod_id, *span) for vod_id in vod_ids[first : first + VODS_A_FILE] for span in spans]
        stores.lake.scans.replace(scans := [scan_of(rng, chunk, names, now) for chunk in chunks])
        columns = "chunk_key, vod_id, start_second, end_second, lane, state, scanned_at, matchups, gap_seconds"
        with stores.control.cursor() as cursor, cursor.copy(f"copy control.chunks ({columns}) from stdin") as copy:
            for scan in scans:
                copy.write_row([str(scan.key), *scan.key, "backlog", "done", now, len(scan.detections), 0])
    for days in reversed(range(CHECKS_A_VOD)):
        then = now - timedelta(days=days)
        stores.lake.checks.append(AvailabilityCheck(key, then, "available", "Twitch plays it.") for key in vod_ids)
    materialize_matchups(stores, None)
    stores.lake.compact()
    stores.control.execute("update control.vods set stage = 'planned', eligible = true")
