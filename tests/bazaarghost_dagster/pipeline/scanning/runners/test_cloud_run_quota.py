import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg.types.json import Jsonb

from bazaarghost_dagster.pipeline.scanning.batch import scan_lease
from bazaarghost_dagster.pipeline.scanning.dispatch import next_batches
from bazaarghost_dagster.pipeline.scanning.runners import cloud_run_quota
from bazaarghost_dagster.pipeline.scanning.runners.selection import make_runner
from bazaarghost_dagster.stores.control import leases, overflow_days
from sfot.records import Task
from tests.support.cloud_run import Fault
from tests.support.pipeline import catalog, vet
from tests.support.runners import outcomes

TASKS = [Task(id=f"chunk-{number}", source="ftp://nowhere.invalid/") for number in range(3)]


@pytest.fixture
def hybrid(stores, cloud_run):
    """This machine takes four chunks at a time."""
    stores.home.values.update(
        cloud_run.settings(),
        BAZAARGHOST_MAX_WORKERS="1",
        BAZAARGHOST_BATCH_CHUNKS="4",
        BAZAARGHOST_OVERFLOW_BACKLOG="0",
    )
    return stores.home.values


@pytest.fixture
def backlog(stores, twitch):
    """Ten chunks."""
    channel = twitch.add_channel("prolific")
    twitch.add_vod(channel, duration=10 * 1800)
    vet(stores, channel)
    return catalog(stores)


def fill(stores):
    """Each pool's next run claims its batch. Returns the new leases by runner."""
    running = {holder.run_id: holder.run_id for holder in leases.holders(stores.control)}
    return {
        pool.runner: leases.claim(stores.control, keys, "backlog", pool.runner, 60, run_id=pool.name)
        for pool, keys in list(next_batches(stores, running, lambda keys: keys))
    }


def overflow_scan(home):
    return outcomes(list(make_runner(home, "cloudrun").run(TASKS, threading.Event())))


@pytest.mark.parametrize(
    ("threshold", "cap", "sent"),
    [("", 200, 0), (6, 200, 0), (5, 200, 1), (0, 200, 4), (0, 3, 3), (0, 0, 0)],
    ids=["off", "at the threshold", "one past it", "a whole batch", "up to the cap", "a cap of none"],
)
def test_what_this_machine_leaves_past_the_threshold_overflows(stores, hybrid, backlog, threshold, cap, sent):
    hybrid.update(BAZAARGHOST_OVERFLOW_BACKLOG=str(threshold), BAZAARGHOST_OVERFLOW_DAILY_CHUNKS=str(cap))

    granted = fill(stores)

    assert list(granted.pop("local").chunk_keys) == backlog[:4]
    assert [list(lease.chunk_keys) for lease in granted.values()] == ([backlog[4 : 4 + sent]] if sent else [])
    assert fill(stores) == {}


@pytest.mark.parametrize(
    ("change", "value"),
    [
        ("vods set source", "/videos/day.mp4"),
        ("vods set source", "https://youtu.be/abcdefghijk"),
        ("streamers set profile", Jsonb({"hud": {"current": {"emblems": "/e"}}})),
    ],
    ids=["a video file", "YouTube", "a folder of emblems"],
)
def test_chunks_that_must_stay_here_do_not_overflow(stores, hybrid, backlog, change, value):
    stores.control.execute(f"update control.{change} = %s", [value])

    assert fill(stores).keys() == {"local"}


def test_failed_executions_count_and_the_cap_ends_with_the_day(stores, hybrid, backlog, cloud_run):
    hybrid["BAZAARGHOST_OVERFLOW_DAILY_CHUNKS"] = "4"
    cloud_run.start_failure = "Out of quota."

    list(scan_lease(stores, fill(stores)["cloudrun"], lambda: make_runner(stores.home, "cloudrun")))
    stores.control.execute("delete from control.facts")  # the runner's pause is over

    assert overflow_days.sent_today(stores.control) == 4
    assert fill(stores) == {}
    stores.control.execute("update control.overflow_days set day = day - 1")
    assert fill(stores).keys() == {"cloudrun"}


def test_a_lease_that_never_ran_uses_none_of_the_cap(stores, hybrid, backlog):
    leases.release(stores.control, fill(stores)["cloudrun"].id)

    assert overflow_days.sent_today(stores.control) == 0


def test_the_runner_itself_sends_no_more_than_the_cap(stores, hybrid, cloud_run):
    hybrid["BAZAARGHOST_OVERFLOW_DAILY_CHUNKS"] = "2"

    assert overflow_scan(stores.home) == {"chunk-0": "usage", "chunk-1": "usage", "chunk-2": "stopped"}
    assert set(overflow_scan(stores.home).values()) == {"stopped"}
    assert len(cloud_run.executions) == 1
    assert cloud_run.objects() == []


def test_a_closed_bucket_uses_none_of_the_cap(stores, hybrid, cloud_run):
    cloud_run.faults.append(Fault("/upload/", 403))

    assert overflow_scan(stores.home)["chunk-0"] == "dependency"
    assert overflow_days.sent_today(stores.control) == 0


def test_concurrent_runs_share_the_cap_exactly(stores, hybrid):
    hybrid["BAZAARGHOST_OVERFLOW_DAILY_CHUNKS"] = "20"

    with ThreadPoolExecutor(8) as pool:
        granted = list(pool.map(lambda _: cloud_run_quota.reserve(stores.home, 3), range(16)))

    assert sum(granted) == overflow_days.sent_today(stores.control) == 20
