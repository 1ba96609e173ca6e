"""Scan one run's chunks through a runner."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass

from bazaarghost_dagster.base.worker import WorkerLog
from bazaarghost_dagster.pipeline.catalog import shared_profile
from bazaarghost_dagster.pipeline.catalog.skipping import task_for
from bazaarghost_dagster.pipeline.scanning import backlog, stretches
from bazaarghost_dagster.pipeline.scanning.dispatch import Pool, must_give_way
from bazaarghost_dagster.pipeline.scanning.heartbeat import heartbeat
from bazaarghost_dagster.pipeline.scanning.outages import rest_runner
from bazaarghost_dagster.pipeline.scanning.recording import Outcome, Recorder, reclaim
from bazaarghost_dagster.pipeline.scanning.runners.base import Runner
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, leases
from sfot.records import Detection, Progress, Result

_PROGRESS_SECONDS = 0.5
# Results are written to the lake together, at most so long after a scan. A crash repeats no more work than this.
_GATHER_SECONDS = 20


class ChunksFailed(Exception):
    """Raised at the end of a run, after its good chunks have been stored."""


@dataclass(frozen=True)
class Skipped:
    chunk_key: str
    problem: str


def scan_chunks(
    stores: Stores,
    keys: Sequence[str],
    pool: Pool,
    run_id: str,
    runner: Callable[[], Runner],
    wait: Callable[[], None],
    *,
    gives_way: bool = False,
) -> Generator[Outcome | Skipped | WorkerLog, None, None]:
    """Give each chunk that is not done one attempt. While another run holds some, `wait` is called.

    With `gives_way`, the rest go back to the queue when that is paused or has changed.
    """
    control, remaining = stores.control, list(keys)
    seconds = stores.home.settings(SchedulingSettings).lease_seconds
    while remaining:
        # Dagster gives the keys in the order in which they were added, which is not the queue's.
        known = {chunk.chunk_key: chunk for chunk in chunks.select(control, chunks.Selection(chunk_keys=remaining))}
        reasons = {key: _reason_to_skip(known.get(key)) for key in remaining}
        yield from (Skipped(key, reason) for key, reason in reasons.items() if reason)
        remaining = [key for key in known if not reasons[key]]
        if lease := leases.claim(control, remaining, "backlog", pool.runner, seconds, run_id):
            yield from scan_lease(stores, lease, runner, gives_way=gives_way)
            remaining = [key for key in remaining if key not in lease.chunk_keys]
        elif remaining:
            wait()


def _reason_to_skip(chunk: chunks.Chunk | None) -> str | None:
    if chunk is None:
        return "No such chunk is planned."
    return backlog.obstacle(chunk) or chunk.parked_reason or ("It is done." if chunk.state == "done" else None)


def scan_lease(
    stores: Stores, lease: leases.Lease, runner: Callable[[], Runner], *, gives_way: bool = False
) -> Generator[Outcome | WorkerLog, None, None]:
    """Yield each chunk's outcome once it is stored, and the worker's logs. The lease ends with the generator."""
    control, settings = stores.control, stores.home.settings(SchedulingSettings)
    found: defaultdict[str | None, list[Detection]] = defaultdict(list)
    noted_at: dict[str | None, float] = {}
    finished: list[tuple[Result, list[Detection]]] = []
    stored_at = asked_at = -math.inf
    try:
        with heartbeat(stores.home, lease.id, settings.lease_seconds) as lost:
            recorder = Recorder(stores, lease)
            listed = chunks.named(control, lease.chunk_keys)
            tasks = [shared_profile.applied(stores, task_for(chunk, settings.audit_share)) for chunk in listed]
            with closing(stretches.run(runner(), listed, tasks, lost)) as events:
                for event in events:
                    match event:
                        case Detection():
                            found[event.chunk].append(event)
                        case Progress() if time.monotonic() - noted_at.get(event.chunk, 0) > _PROGRESS_SECONDS:
                            noted_at[event.chunk] = time.monotonic()
                            chunks.note_progress(control, lease.id, event)
                        case Result():
                            finished.append((event, found.pop(event.chunk, [])))
                            chunks.note_awaiting_storage(control, lease.id, str(event.chunk))
                        case WorkerLog():
                            yield event
                    if finished and time.monotonic() - stored_at > _GATHER_SECONDS:
                        yield from recorder.record_all(finished)
                        finished, stored_at = [], time.monotonic()
                    if gives_way and time.monotonic() - asked_at > _GATHER_SECONDS:
                        if must_give_way(stores, lease.id, listed[0]):
                            break
                        asked_at = time.monotonic()
            yield from recorder.record_all(finished)
    except Exception as error:
        # A full disk or a bug. Without a rest, the same chunks would be downloaded over and over.
        if not control.closed:
            cause = f"A scan's run broke off: {type(error).__name__}: {error}"
            reclaim(stores, lease.id, lease.runner, cause)
            rest_runner(control, lease.runner, cause)
        raise
    finally:
        if not control.closed:
            leases.release(control, lease.id)
