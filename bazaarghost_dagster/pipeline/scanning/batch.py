"""Scan the chunks of one lease through a runner."""

import time
from collections import defaultdict
from collections.abc import Generator
from contextlib import closing

from bazaarghost_dagster.pipeline.scanning import leases
from bazaarghost_dagster.pipeline.scanning.backlog import tasks_for
from bazaarghost_dagster.pipeline.scanning.heartbeat import heartbeat
from bazaarghost_dagster.pipeline.scanning.recording import Outcome, Recorder, reclaim, rest_runner
from bazaarghost_dagster.pipeline.scanning.runners.base import LaunchContainer, WorkerLog
from bazaarghost_dagster.pipeline.scanning.runners.selection import make_runner
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.records import Detection, Progress, Result

_PROGRESS_SECONDS = 0.5


class ChunksFailed(Exception):
    """Raised at the end of a run, after its good chunks have been stored."""


def scan_lease(
    stores: Stores, lease: leases.Lease, launch_container: LaunchContainer | None = None
) -> Generator[Outcome | WorkerLog, None, None]:
    """Yield each chunk's outcome once it is stored, and the worker's logs. The lease ends with the generator."""
    control, settings = stores.control, stores.home.settings(SchedulingSettings)
    found: defaultdict[str | None, list[Detection]] = defaultdict(list)
    noted_at: dict[str | None, float] = {}
    try:
        with heartbeat(stores.home, lease.id, settings.lease_seconds) as lost:
            recorder = Recorder(stores, lease)
            runner, tasks = (
                make_runner(stores.home, lease.runner, launch_container),
                tasks_for(control, lease.chunk_keys),
            )
            with closing(runner.run(tasks, lost)) as events:
                for event in events:
                    match event:
                        case Detection():
                            found[event.chunk].append(event)
                        case Progress() if time.monotonic() - noted_at.get(event.chunk, 0) > _PROGRESS_SECONDS:
                            noted_at[event.chunk] = time.monotonic()
                            _note_progress(control, lease.id, event)
                        case Result():
                            yield recorder.record(event, found.pop(event.chunk, []))
                        case WorkerLog():
                            yield event
    except Exception as error:
        # A full disk or a bug. Without a rest, the same chunks would be downloaded over and over.
        if not control.closed:
            cause = f"A scan's run broke off: {type(error).__name__}: {error}"
            reclaim(control, lease.id, settings, cause)
            rest_runner(control, lease.runner, cause)
        raise
    finally:
        if not control.closed:
            leases.release(control, lease.id)


def _note_progress(control: Connection, lease_id: str, progress: Progress) -> None:
    control.execute(
        """
        update control.chunks
        set started_at = case when state = 'running' then started_at else now() end, state = 'running',
            progress_at = now(), percent = %s, worker_load = %s, worker_rss_mb = %s
        where chunk_key = %s and lease_id = %s
        """,
        [progress.percent, progress.load, progress.rss_mb, progress.chunk, lease_id],
    )
