"""Fill a home's lake and control tables in bulk, as two months of scanning would have."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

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
from bazaarghost_dagster.stores.control import chunks
from bazaarghost_dagster.stores.lake.models import materialize_matchups
from benchmarks.search_data import RANKS, WORDS, made_up_boards, made_up_fight, sightings
from sfot import WORKER_VERSION
from sfot.cards.records import BoardCard
from sfot.records import UnseenFight

CHUNK_SECONDS = 1800
UNSEEN_A_CHUNK = 0.1
CHECKS_A_VOD = 20
CROP_BYTES = 2_500
VODS_A_WRITE = 100
# As the Twitch double numbers its own.
FIRST_STREAMER, FIRST_VOD = 1001, 2_600_000_000


@dataclass(frozen=True)
class Shape:
    detections: int
    streamers: int = 400
    chunks_a_vod: int = 6
    detections_a_chunk: int = 8

    @property
    def vods(self):
        return -(-self.detections // (self.chunks_a_vod * self.detections_a_chunk))


def catalog(stores, vods, shape):
    """Takes (id, streamer id, start) for each."""
    length = shape.chunks_a_vod * CHUNK_SECONDS
    titles = {vod_id: " ".join(random.Random(vod_id).choices(WORDS, k=14)) for vod_id, _, _ in vods}
    listed = [
        Vod(key, "twitch", streamer, vod_url(key), titles[key], start, length, True) for key, streamer, start in vods
    ]
    store_vods(stores, listed)
    whole = [Segments(key, "confirmed", recorded_seconds=length, spans=(Span(0, length),)) for key in titles]
    store_segments(stores, [Lookup(segments, "sure") for segments in whole])


def made_up_scan(rng, chunk, names, boards, count):
    detections = []
    for slot, (name, state) in zip(range(chunk.start, chunk.end, CHUNK_SECONDS // count)[:count], names, strict=False):
        day = slot // 200 % len(boards)
        fight = made_up_fight(rng, day, boards) | {"decided": slot + 30.0}
        fight |= {row: tuple(BoardCard(**card) for card in fight[row]) for row in ("board", "streamer_board")}
        reading = {"name": name, "state": state, "rank": rng.choice(RANKS), "confidence": round(rng.uniform(0.7, 1), 3)}
        detections.append(StoredDetection(slot=slot, time=slot + round(rng.random(), 2), **reading, **fight))
    crops = {each.slot: rng.randbytes(CROP_BYTES) for each in detections}
    unseen = (UnseenFight(start=chunk.end - 90, end=chunk.end, day=9),) if rng.random() < UNSEEN_A_CHUNK else ()
    fights = len(detections) + len(unseen)
    return Scan(chunk, datetime.now(UTC), WORKER_VERSION, None, (), tuple(detections), crops, fights, unseen)


def fill(stores, shape):
    rng, now, count = random.Random(1), datetime.now(UTC), shape.vods
    names = iter(sightings(rng, shape.detections, shape.detections * 3 // 10, WORDS))
    boards = [list(made_up_boards(rng, day, count=500)) for day in range(1, 11)]
    ids = [str(FIRST_STREAMER + n) for n in range(shape.streamers)]
    store_streamers(stores, [Streamer(each, f"ch{each}", f"Ch{each}", retention_days=60) for each in ids])
    vods = [
        (str(FIRST_VOD + n), rng.choice(ids), now.replace(microsecond=0) - timedelta(days=1 + 57 * (1 - n / count)))
        for n in range(count)
    ]
    catalog(stores, vods, shape)
    # A backlog goes by streamer, not by id, which is the worst order for skipping row groups.
    vod_ids = [vod[0] for vod in rng.sample(vods, count)]
    spans = [(n * CHUNK_SECONDS, (n + 1) * CHUNK_SECONDS) for n in range(shape.chunks_a_vod)]
    for first in range(0, count, VODS_A_WRITE):
        keys = [ChunkKey(vod_id, *span) for vod_id in vod_ids[first : first + VODS_A_WRITE] for span in spans]
        stores.lake.scans.replace(
            scans := [made_up_scan(rng, key, names, boards, shape.detections_a_chunk) for key in keys]
        )
        with stores.control.transaction():
            chunks.note_imported(stores.control, scans)
    for days in reversed(range(CHECKS_A_VOD)):
        then = now - timedelta(days=days)
        stores.lake.checks.append(AvailabilityCheck(key, then, "available", "Twitch plays it.") for key in vod_ids)
    materialize_matchups(stores, None)
    stores.lake.compact()
    stores.control.execute("update control.vods set stage = 'planned', eligible = true")
