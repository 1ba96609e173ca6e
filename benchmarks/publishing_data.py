"""Fill a home's lake and control tables in bulk, as two months of scanning would have."""

import random
from datetime import UTC, datetime, timedelta

from search_data import RANKS, WORDS, sightings

from bazaarghost_dagster.base.records import ChunkKey, Span
from bazaarghost_dagster.pipeline.catalog.segments import segments_row, store_segments
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.pipeline.catalog.vods import store_vods, twitch_url
from bazaarghost_dagster.stores.lake.tables import AVAILABILITY_CHECKS, SCANS

STREAMERS = 400
CHUNKS_A_VOD = 6
CHUNK_SECONDS = 1800
DETECTIONS_A_CHUNK = 8
CHECKS_A_VOD = 20
CROP_BYTES = 2_500
# About the size at which routine merges leave a file alone.
VODS_A_FILE = 20


def catalog(stores, vods):
    """Takes (id, streamer id, start) for each."""
    length = CHUNKS_A_VOD * CHUNK_SECONDS
    shared = {"platform": "twitch", "duration": length, "expires": True}
    rows = [
        {"vod_id": vod_id, "streamer_id": streamer, "source": twitch_url(vod_id), "started_at": started_at}
        | {"title": " ".join(random.Random(vod_id).choices(WORDS, k=14)), **shared}
        for vod_id, streamer, started_at in vods
    ]
    store_vods(stores, rows)
    store_segments(stores, [segments_row(row["vod_id"], [Span(0, length)], length, recording=False) for row in rows])


def scan_row(rng, chunk, names, now):
    slots = [chunk.start + 200 * place for place in range(DETECTIONS_A_CHUNK)]
    return {
        "vod_id": chunk.vod_id,
        "chunk_key": str(chunk),
        "start_second": chunk.start,
        "end_second": chunk.end,
        "scanned_at": now,
        "worker_version": 1,
        "profile_digest": None,
        "gaps": [],
        "detections": [
            {"slot": slot, "time": slot + round(rng.random(), 2), "name": name, "state": state}
            | {"rank": rng.choice(RANKS), "confidence": round(rng.uniform(0.7, 1), 3)}
            for slot, (name, state) in zip(slots, names, strict=False)
        ],
        "crops": [{"slot": slot, "jpeg": rng.randbytes(CROP_BYTES)} for slot in slots],
    }


def fill(stores, detections):
    rng, now = random.Random(1), datetime.now(UTC)
    names = iter(sightings(rng, detections, detections * 3 // 10, WORDS))
    channel = {"avatar_url": None, "retention_days": 60}
    store_streamers(
        stores,
        [{"streamer_id": str(n), "login": f"ch{n}", "display_name": f"Ch{n}", **channel} for n in range(STREAMERS)],
    )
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
        stores.lake.write(SCANS, [scan_row(rng, chunk, names, now) for chunk in chunks])
        columns = "chunk_key, vod_id, start_second, end_second, lane, state, scanned_at"
        with stores.control.cursor() as cursor, cursor.copy(f"copy control.chunks ({columns}) from stdin") as copy:
            for chunk in chunks:
                copy.write_row([str(chunk), *chunk, "backlog", "done", now])
    for days in reversed(range(CHECKS_A_VOD)):
        check = {"checked_at": now - timedelta(days=days), "state": "available", "reason": "Twitch plays it."}
        stores.lake.write(AVAILABILITY_CHECKS, [{"vod_id": vod_id, **check} for vod_id in vod_ids])
    stores.control.execute("update control.vods set stage = 'planned', eligible = true")
