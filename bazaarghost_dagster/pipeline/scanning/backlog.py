"""Which chunks deserve another scan, and putting them back in line."""

from collections.abc import Collection
from datetime import UTC, datetime

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.catalog.profiles import digest_in_force, digest_read_with
from bazaarghost_dagster.pipeline.scanning.runners.remote_tasks import default_profile_digest
from bazaarghost_dagster.stores.control import chunks, vods
from bazaarghost_dagster.stores.control.chunks import Chunk
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot import WORKER_VERSION


def requeue(control: Connection, chunk_keys: Collection[str]) -> int:
    """Make chunks due now with fresh attempts, unparking their VODs. Their results stay until a scan replaces them."""
    with control.transaction():
        vod_ids = chunks.requeue(control, chunk_keys)
        vods.unpark(control, set(vod_ids))
    return len(vod_ids)


def requeue_scannable(control: Connection, chunk_keys: Collection[str], asked_at: datetime | None) -> None:
    """Not those that the backlog has scanned since they were asked for."""
    listed = [chunk for chunk in chunks.named(control, chunk_keys) if not obstacle(chunk)]
    now = datetime.now(UTC)  # A scan dated later is from before the clock was put back.
    done_since = {c.chunk_key for c in listed if asked_at and c.scanned_at and asked_at < c.scanned_at <= now}
    requeue(control, [c.chunk_key for c in listed if c.chunk_key not in done_since])


def rescannable(listed: list[Chunk]) -> list[Chunk]:
    return [chunk for chunk in listed if chunk.scanned_at and chunk.is_active]


def outdated(home: Home, listed: list[Chunk]) -> list[Chunk]:
    """Those that an older worker read, or with another profile than a scan would use now."""
    default = default_profile_digest(home)
    return [
        chunk
        for chunk in rescannable(listed)
        if (chunk.worker_version or 0) < WORKER_VERSION
        or digest_read_with(chunk) != (digest_in_force(chunk) or default)
    ]


def failing(listed: list[Chunk]) -> list[Chunk]:
    """Those that were given up, as a scan or as a rescan, or that wait out a failure."""
    return [
        c
        for c in listed
        if c.is_permitted and (c.state == "failed" or (c.state in ("pending", "done") and c.error_kind))
    ]


def obstacle(chunk: Chunk) -> str | None:
    """Why no scan of the chunk should even be tried."""
    if not chunk.is_permitted:
        return "Its streamer is unvetted or hidden, or the video is hidden."
    return chunk.parked_reason if (chunk.parked_reason or "").startswith(vods.UNAVAILABLE) else None
