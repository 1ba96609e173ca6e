from datetime import UTC, datetime, timedelta

import pytest

from bazaarghost_dagster.pipeline.catalog import vetting
from bazaarghost_dagster.pipeline.scanning.backlog import next_chunks
from bazaarghost_dagster.pipeline.scanning.dispatch import fill_slots, first_range
from sfot.errors import ErrorKind
from sfot.records import Failure
from tests.support.pipeline import attempt, catalog, vet


def add_vods(twitch, login, *days_ago):
    channel = twitch.add_channel(login)
    now = datetime.now(UTC)
    return channel, [twitch.add_vod(channel, duration=600, created_at=now - timedelta(days=d)).id for d in days_ago]


def test_creators_go_by_eligible_vods_then_recency_and_newest_first(stores, twitch):
    stale, stale_vods = add_vods(twitch, "stale", 5, 6)
    single, single_vods = add_vods(twitch, "single", 0.5)
    busy, busy_vods = add_vods(twitch, "busy", 4, 2, 3)
    fresh, fresh_vods = add_vods(twitch, "fresh", 1, 6.5)
    vet(stores, stale, single, busy, fresh)
    catalog(stores)
    order = [key.partition("_")[0] for key in next_chunks(stores.control, "backlog", 99)]
    assert order == [busy_vods[1], busy_vods[2], busy_vods[0], *fresh_vods, *stale_vods, *single_vods]


def test_an_unvetted_streamers_chunks_wait(stores, twitch):
    channel, _ = add_vods(twitch, "streamer", 1)
    vet(stores, channel)
    keys = catalog(stores)
    vetting.unvet(stores.control, channel.id)
    assert next_chunks(stores.control, "backlog", 9) == []
    vet(stores, channel)
    assert next_chunks(stores.control, "backlog", 9) == keys


def test_live_work_starts_beside_a_full_backlog(stores, twitch):
    stores.home.values.update(BAZAARGHOST_MAX_WORKERS="1", BAZAARGHOST_BATCH_CHUNKS="2")
    channel, _ = add_vods(twitch, "streamer", 1, 2, 3)
    vet(stores, channel)
    catalog(stores)
    assert [(lease.lane, len(lease.chunk_keys)) for lease in fill_slots(stores, list)] == [("backlog", 2)]
    assert fill_slots(stores, list) == []

    twitch.go_live(channel, started_ago=2000)
    live_keys = catalog(stores)
    assert [(lease.lane, list(lease.chunk_keys)) for lease in fill_slots(stores, list)] == [("live", live_keys)]


def test_a_worker_that_cannot_start_pauses_the_queue(stores, twitch):
    channel, _ = add_vods(twitch, "streamer", 1, 2)
    vet(stores, channel)
    attempt(stores, catalog(stores)[0], error=Failure(kind=ErrorKind.DEPENDENCY, message="no font", transient=False))
    assert fill_slots(stores, list) == []


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        pytest.param("def", "def", id="new keys"),
        pytest.param("bef", "b", id="a retry runs alone"),
        pytest.param("cbdf", "bcd", id="neighbours join in Dagster's order"),
    ],
)
def test_first_range(wanted, expected):
    assert first_range(list(wanted), list("abcdef")) == list(expected)
