"""Fill the free slots with leases, each of which becomes one run over a range of partition keys."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bazaarghost_dagster.pipeline.scanning import leases
from bazaarghost_dagster.pipeline.scanning.backlog import next_chunks, permitted, requeue, tasks_for
from bazaarghost_dagster.pipeline.scanning.policy import PAUSE_SECONDS
from bazaarghost_dagster.pipeline.scanning.runners.cloud_run_quota import overflow_size
from bazaarghost_dagster.pipeline.scanning.runners.selection import OVERFLOW_RUNNER, default_runner_name
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings
from bazaarghost_dagster.pipeline.scanning.undecodable import resume_for_newer_worker
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.control.incidents import WORKER_UNUSABLE


@dataclass(frozen=True)
class Slots:
    lane: leases.Lane
    runner: str
    count: int
    batch_chunks: int


def configured_slots(stores: Stores) -> Iterator[Slots]:
    """Live work has a slot of its own, so that it never waits behind a long batch.

    Fill each before taking the next: the overflow is what this machine's slots have left waiting.
    """
    settings, runner = stores.home.settings(SchedulingSettings), default_runner_name(stores.home)
    yield Slots("live", runner, 1, settings.batch_chunks)
    yield Slots("backlog", runner, settings.backlog_slots, settings.batch_chunks)
    if stores.home.settings(RunnerSettings).overflows:
        next_in_line = next_chunks(stores.control, "backlog", settings.batch_chunks)
        waiting = len(next_chunks(stores.control, "backlog", 10**9))
        if size := overflow_size(stores.home, stores.control, waiting, tasks_for(stores.control, next_in_line)):
            yield Slots("backlog", OVERFLOW_RUNNER, 1, size)


def fill_slots(stores: Stores, register: Callable[[Sequence[str]], Sequence[str]]) -> list[leases.Lease]:
    """`register` adds chunks as partition keys, and returns all the keys in their order."""
    control, granted = stores.control, []
    lease_seconds = stores.home.settings(SchedulingSettings).lease_seconds
    resume_for_newer_worker(control)
    for slots in configured_slots(stores):
        if key_values.age(control, f"{WORKER_UNUSABLE}:{slots.runner}") < PAUSE_SECONDS:
            continue
        busy = scalar(
            control, "select count(*) from control.leases where lane = %s and runner = %s", [slots.lane, slots.runner]
        )
        for _ in range(slots.count - busy):
            keys = next_chunks(control, slots.lane, slots.batch_chunks)
            if not keys:
                break
            batch = first_range(keys, register(keys))
            if lease := leases.grant(control, batch, slots.lane, slots.runner, lease_seconds):
                granted.append(lease)
    return granted


def lease_for_run(stores: Stores, run_id: str, chunk_keys: Sequence[str], granted: str | None) -> leases.Lease | None:
    """The lease that the run was started for. A run started from the UI has none, and claims its chunks now."""
    seconds = stores.home.settings(SchedulingSettings).lease_seconds
    if granted is None:
        allowed = permitted(stores.control, chunk_keys)
        requeue(stores.control, allowed)
        lease = leases.grant(stores.control, allowed, "backlog", default_runner_name(stores.home), seconds)
        if lease is None:
            return None
        granted = lease.id
    return leases.take_up(stores.control, granted, run_id, chunk_keys, seconds)


def first_range(wanted: Sequence[str], all_keys: Sequence[str]) -> list[str]:
    """The unbroken stretch of wanted keys around the first of them. A run covers one such range."""
    members = set(wanted)
    low = high = all_keys.index(wanted[0])
    while low > 0 and all_keys[low - 1] in members:
        low -= 1
    while high + 1 < len(all_keys) and all_keys[high + 1] in members:
        high += 1
    return list(all_keys[low : high + 1])
