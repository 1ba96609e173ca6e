"""Choose the chunks for the next runs. It changes nothing: each run claims its own when it starts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import Lane
from bazaarghost_dagster.pipeline.scanning.policy import PAUSE_SECONDS
from bazaarghost_dagster.pipeline.scanning.runners.cloud_run_quota import overflow_size
from bazaarghost_dagster.pipeline.scanning.runners.selection import OVERFLOW_RUNNER, default_runner_name
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, key_values, leases, steering
from bazaarghost_dagster.stores.control.incidents import WORKER_UNUSABLE


@dataclass(frozen=True)
class Pool:
    """Runs that share a limit."""

    name: str
    lane: Lane
    runner: str
    size: int


def pools(home: Home) -> dict[str, Pool]:
    """Live work has a pool of its own, so that it never waits behind a long batch."""
    runner = default_runner_name(home)
    return {
        "live": Pool("live", "live", runner, 1),
        "backlog": Pool("backlog", "backlog", runner, home.settings(SchedulingSettings).backlog_slots),
        "overflow": Pool("overflow", "backlog", OVERFLOW_RUNNER, 1),
    }


def next_batches(
    stores: Stores, unfinished_runs: Mapping[str, str], as_range: Callable[[list[str]], list[str]]
) -> Iterator[tuple[Pool, list[str]]]:
    """One batch for each free place. `unfinished_runs` gives each run's pool; `as_range` cuts keys to a run's worth."""
    home, control, by_name = stores.home, stores.control, pools(stores.home)
    settings = home.settings(SchedulingSettings)
    holders = {holder.run_id for holder in leases.holders(control)}
    # Until a run has claimed its chunks they still look free.
    starting = {by_name[name].lane for run_id, name in unfinished_runs.items() if run_id not in holders}
    taken: set[str] = set()
    for pool in by_name.values():
        if pool.lane in starting or (pool.name == "overflow" and not home.settings(RunnerSettings).overflows):
            continue
        if pool.lane == "backlog" and steering.is_paused(control):
            continue
        for _ in range(pool.size - list(unfinished_runs.values()).count(pool.name)):
            due = chunks.next_due(control, pool.lane, settings.batch_chunks + len(taken), settings.max_attempts)
            keys = [key for key in due if key not in taken][: settings.batch_chunks]
            if pool.name == "overflow":
                waiting = chunks.count_due(control, settings.max_attempts) - len(taken)
                keys = keys[: overflow_size(home, control, waiting, [c.task for c in chunks.named(control, keys)])]
            if not keys or key_values.age(control, f"{WORKER_UNUSABLE}:{pool.runner}") < PAUSE_SECONDS:
                break
            batch = as_range(keys)
            taken.update(batch if pool.lane == "backlog" else ())
            yield pool, batch


def first_range(wanted: Sequence[str], all_keys: Sequence[str]) -> list[str]:
    """The unbroken stretch of wanted keys around the first of them. A run covers one such range."""
    members = set(wanted)
    low = high = all_keys.index(wanted[0])
    while low > 0 and all_keys[low - 1] in members:
        low -= 1
    while high + 1 < len(all_keys) and all_keys[high + 1] in members:
        high += 1
    return list(all_keys[low : high + 1])
