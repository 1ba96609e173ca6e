"""Choose the chunks for the next runs. It changes nothing: each run claims its own when it starts."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.scanning.policy import PAUSE_SECONDS
from bazaarghost_dagster.pipeline.scanning.runners.cloud_run_quota import overflow_size
from bazaarghost_dagster.pipeline.scanning.runners.selection import OVERFLOW_RUNNER, default_runner_name
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings
from bazaarghost_dagster.pipeline.settings import BACKFILL_BATCH, SchedulingSettings
from bazaarghost_dagster.platforms.registry import SCANNED_ONLY_HERE
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, key_values, leases, steering
from bazaarghost_dagster.stores.control.incidents import WORKER_UNUSABLE
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass(frozen=True)
class Pool:
    """Runs that share a limit."""

    name: str
    runner: str
    size: int


def pools(home: Home) -> dict[str, Pool]:
    return {
        "backlog": Pool("backlog", default_runner_name(home), home.settings(SchedulingSettings).backlog_slots),
        "overflow": Pool("overflow", OVERFLOW_RUNNER, int(home.settings(RunnerSettings).overflows)),
    }


def next_batches(
    stores: Stores, unfinished_runs: Mapping[str, str], as_range: Callable[[list[str]], list[str]]
) -> Iterator[tuple[Pool, list[str]]]:
    """One batch for each free place. `unfinished_runs` gives each run's pool; `as_range` cuts keys to a run's worth."""
    home, control, settings = stores.home, stores.control, stores.home.settings(SchedulingSettings)
    # Until a run has claimed its chunks they still look free.
    if unfinished_runs.keys() - {holder.run_id for holder in leases.holders(control)}:
        return
    taken, is_paused = set[str](), steering.is_paused(control)
    for pool in pools(home).values():
        not_on = SCANNED_ONLY_HERE if pool.name == "overflow" else ()
        for _ in range(pool.size - list(unfinished_runs.values()).count(pool.name)):
            limit = settings.batch_chunks * pool.size + len(taken)
            due = chunks.next_due(control, limit, settings.max_attempts, live_only=is_paused, not_on=not_on)
            if not due:
                break
            # A short backlog is shared among the places, in parts that are still worth a run.
            size = min(settings.batch_chunks, max(BACKFILL_BATCH, math.ceil(len(due) / pool.size)))
            line = chunks.named(control, [key for key in due if key not in taken][:size])
            line = [chunk for chunk in line if chunk.urgency == line[0].urgency]
            if pool.name == "overflow":
                waiting = chunks.count_due(control, settings.max_attempts) - len(taken)
                line = line[: overflow_size(home, control, waiting, [chunk.task for chunk in line])]
            if not line or is_resting(control, pool.runner):
                break
            taken.update(batch := as_range([chunk.chunk_key for chunk in line]))
            yield pool, batch


def must_give_way(stores: Stores, lease_id: str, chunk: chunks.Chunk) -> bool:
    """Whether a run of chunks like this one should end early: the queue is paused, or is no longer what it took."""
    control = stores.control
    if (chunk.lane != "live" and steering.is_paused(control)) or chunks.holds_unwanted(control, lease_id):
        return True
    first = chunks.named(control, chunks.next_due(control, 1, stores.home.settings(SchedulingSettings).max_attempts))
    return any(each.urgency > chunk.urgency for each in first)


def is_resting(control: Connection, runner: str) -> bool:
    return key_values.age(control, f"{WORKER_UNUSABLE}:{runner}") < PAUSE_SECONDS


def first_range(wanted: Sequence[str], all_keys: Sequence[str]) -> list[str]:
    """The unbroken stretch of wanted keys around the first of them. A run covers one such range."""
    members = set(wanted)
    low = high = all_keys.index(wanted[0])
    while low > 0 and all_keys[low - 1] in members:
        low -= 1
    while high + 1 < len(all_keys) and all_keys[high + 1] in members:
        high += 1
    return list(all_keys[low : high + 1])
