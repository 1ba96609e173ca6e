from datetime import UTC, datetime, timedelta

import pytest

from bazaarghost_dagster.pipeline.scanning.batch import scan_chunks
from bazaarghost_dagster.pipeline.scanning.dispatch import first_range, next_batches, pools
from bazaarghost_dagster.stores.control import chunks, leases, ops_views, steering, streamers
from sfot.errors import ErrorKind
from sfot.records import Failure
from tests.support.pipeline import attempt, catalog, due_chunks, result_for, vet


def batches(stores, **unfinished_runs):
    return [(pool.name, keys) for pool, keys in next_batches(stores, unfinished_runs, list)]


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
    order = [key.partition("_")[0] for key in due_chunks(stores)]
    assert order == [busy_vods[1], busy_vods[2], busy_vods[0], *fresh_vods, *stale_vods, *single_vods]


def test_an_unvetted_streamers_chunks_wait(stores, twitch):
    channel, _ = add_vods(twitch, "streamer", 1)
    vet(stores, channel)
    keys = catalog(stores)
    streamers.unvet(stores.control, channel.id)
    assert due_chunks(stores) == []
    vet(stores, channel)
    assert due_chunks(stores) == keys


def test_what_is_left_of_a_stream_goes_first_even_in_a_pause(stores, twitch):
    stores.home.values.update(BAZAARGHOST_MAX_WORKERS="1", BAZAARGHOST_BATCH_CHUNKS="2")
    channel, _ = add_vods(twitch, "streamer", 1, 2, 3)
    vet(stores, channel)
    catalog(stores)
    first_two = due_chunks(stores)[:2]
    assert batches(stores) == batches(stores) == [("backlog", first_two)]
    leases.claim(stores.control, first_two, "backlog", "local", 60, "busy")
    assert batches(stores, busy="backlog") == []

    twitch.go_live(channel, started_ago=1900)
    recorded, _still_open = catalog(stores)
    assert batches(stores)[0][1][0] == recorded
    steering.set_paused(stores.control, True)
    assert batches(stores) == [("backlog", [recorded])]


def test_free_places_get_different_chunks_and_none_while_a_run_has_yet_to_claim_its_own(stores, twitch, monkeypatch):
    monkeypatch.setattr("bazaarghost_dagster.pipeline.settings._usable_cores", lambda: 3)
    stores.home.values["BAZAARGHOST_BATCH_CHUNKS"] = "2"
    vet(stores, add_vods(twitch, "streamer", 1, 2, 3)[0])
    catalog(stores)
    due = due_chunks(stores)
    assert batches(stores) == [("backlog", due[:2]), ("backlog", due[2:])]
    assert batches(stores, queued="backlog") == []


def test_a_worker_that_cannot_start_pauses_the_queue(stores, twitch):
    channel, _ = add_vods(twitch, "streamer", 1, 2)
    vet(stores, channel)
    attempt(stores, catalog(stores)[0], error=Failure(kind=ErrorKind.DEPENDENCY, message="no font", transient=False))
    assert batches(stores) == []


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


def test_a_raised_streamer_is_scanned_and_shown_first(stores, twitch):
    busy, _ = add_vods(twitch, "busy", 1, 2)
    raised, [vod_id] = add_vods(twitch, "raised", 3)
    vet(stores, busy, raised)
    keys = catalog(stores)
    steering.steer(stores.control, raised.id, steering.Steering(1000, None, None))
    assert batches(stores) == [("backlog", [f"{vod_id}_000000_000600"])]
    shown = [
        row["chunk_key"]
        for row in ops_views.list_chunks(
            stores.control, ops_views.chunks_found(stores.control, "", []), "waiting", 0, 50
        )
    ]
    assert shown == due_chunks(stores) != keys

    class Noting:
        def run(self, tasks, cancelled):
            scanned.extend(task.id for task in tasks)
            yield from ()

    scanned = []
    list(scan_chunks(stores, keys, pools(stores.home)["backlog"], "run", Noting, None))
    assert scanned == shown


@pytest.mark.parametrize("change", ["nothing", "a raise", "a pause", "an unvetting"])
def test_a_batch_under_way_gives_way_when_the_queue_changes(stores, twitch, change):
    busy, _ = add_vods(twitch, "busy", 1, 2, 3)
    other, _ = add_vods(twitch, "other", 4)
    vet(stores, busy, other)
    catalog(stores)
    *batch, last = due_chunks(stores)

    class Quick:
        def run(self, tasks, cancelled):
            if change == "a raise":
                steering.steer(stores.control, other.id, steering.Steering(1, None, None))
            elif change == "an unvetting":
                streamers.unvet(stores.control, busy.id)
            steering.set_paused(stores.control, change == "a pause")
            yield from (result_for(task.id) for task in tasks)

    outcomes = list(scan_chunks(stores, batch, pools(stores.home)["backlog"], "run", Quick, None, gives_way=True))
    left = {"a raise": [last, *batch[1:]], "a pause": [*batch[1:], last]}.get(change, [last])
    assert (len(outcomes), due_chunks(stores)) == (3 if change == "nothing" else 1, left)
    assert {chunk.failures for chunk in chunks.named(stores.control, batch)} == {0}
