import pytest

from bazaarghost_dagster.base.records import Span
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.catalog.chunks import add_chunks
from bazaarghost_dagster.pipeline.scanning import batch, leases, recording
from bazaarghost_dagster.pipeline.scanning.backlog import (
    Selection,
    next_chunks,
    requeue,
    revive_failed,
    selected_chunks,
)
from bazaarghost_dagster.pipeline.scanning.dispatch import fill_slots
from bazaarghost_dagster.pipeline.scanning.heartbeat import heartbeat
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake.tables import SCANS
from sfot.errors import ErrorKind
from sfot.records import Failure, Gap
from tests.support.pipeline import attempt, catalog, eventually, finish, result_for, row_of, seen, vet

NETWORK = Failure(kind=ErrorKind.NETWORK, message="timed out", transient=True)
GONE = Failure(kind=ErrorKind.UNAVAILABLE, message="subscriber-only", transient=False)


@pytest.fixture
def keys(stores, twitch, vod_folder):
    channel = twitch.add_channel("streamer")
    twitch.add_vod(channel, media=vod_folder)
    vet(stores, channel)
    catalog(stores)
    stores.control.execute("delete from control.chunks")
    (vod_id,) = column(stores.control, "select vod_id from control.vods")
    return [str(key) for key in add_chunks(stores.control, vod_id, [Span(0, 5400)], 1800, "backlog")]


def stored_names(stores, key):
    scans = stores.lake.read(SCANS, [key.partition("_")[0]])
    return [found["name"] for scan in scans for found in scan["detections"]]


def test_a_transient_failure_waits_while_the_other_chunks_go_on(stores, keys):
    attempt(stores, keys[0], error=NETWORK)
    assert next_chunks(stores.control, "backlog", 9) == keys[1:]
    chunk = row_of(stores, "chunks", chunk_key=keys[0])
    assert (chunk["state"], chunk["failures"], chunk["error_message"]) == ("pending", 1, "timed out")


def test_a_permanent_failure_parks_the_vod_until_it_is_retried(stores, keys):
    attempt(stores, keys[0], error=GONE)
    assert column(stores.control, "select parked_reason from control.vods") == [
        "The video is unavailable: subscriber-only"
    ]
    assert next_chunks(stores.control, "backlog", 9) == []
    requeue(stores.control, [keys[0]])
    assert next_chunks(stores.control, "backlog", 9) == keys


def test_a_vod_that_plays_after_all_is_unparked_with_growing_waits(stores, keys):
    attempt(stores, keys[0], error=GONE)
    sweep(stores, "requested")
    assert next_chunks(stores.control, "backlog", 9) == keys
    attempt(stores, keys[0], error=GONE)
    sweep(stores, "requested")
    assert next_chunks(stores.control, "backlog", 9) == keys[1:]


def test_a_chunk_out_of_attempts_gets_one_more_the_next_day(stores, keys):
    stores.home.values["BAZAARGHOST_MAX_ATTEMPTS"] = "1"
    attempt(stores, keys[0], error=NETWORK)
    assert revive_failed(stores.control, 1) == 0
    stores.control.execute("update control.chunks set not_before = now() - interval '25 hours'")
    assert revive_failed(stores.control, 1) == 1


def test_a_run_that_raises_rests_the_runner(stores, keys, monkeypatch):
    monkeypatch.setattr(batch, "make_runner", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        list(batch.scan_lease(stores, leases.grant(stores.control, keys, "backlog", "local", 60)))
    assert (leases.standing(stores.control), fill_slots(stores, list)) == ([], [])


def test_a_chunk_with_gaps_keeps_its_matchups_and_is_retried(stores, keys):
    attempt(stores, keys[0], seen(10, "Early"), gaps=(Gap(start=50, end=70, reason="403"),))
    chunk = row_of(stores, "chunks", chunk_key=keys[0])
    assert (chunk["state"], chunk["error_kind"], chunk["gap_seconds"], chunk["matchups"]) == ("pending", "gaps", 20, 1)
    attempt(stores, keys[0], seen(10, "Early"), seen(55, "Late"))
    chunk = row_of(stores, "chunks", chunk_key=keys[0])
    assert (chunk["state"], chunk["error_kind"], stored_names(stores, keys[0])) == ("done", None, ["Early", "Late"])


def test_a_failed_rescan_loses_nothing(stores, keys):
    attempt(stores, keys[0], seen(10, "Kept"))
    finish(stores, keys[0], seen(99, "Halfway"), error=NETWORK)
    assert stored_names(stores, keys[0]) == ["Kept"]


def test_a_crash_after_the_lake_write_only_repeats_work(stores, keys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(recording, "request_checks", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            attempt(stores, keys[0], seen(10, "Once"))
    assert next_chunks(stores.control, "backlog", 1) == keys[:1]
    attempt(stores, keys[0], seen(10, "Once"))
    assert stored_names(stores, keys[0]) == ["Once"]


def test_a_leased_chunk_goes_to_nobody_else(stores, keys):
    leases.grant(stores.control, keys[:2], "backlog", "local", 60)
    assert leases.grant(stores.control, keys, "backlog", "local", 60).chunk_keys == (keys[2],)


def test_a_lapsed_lease_blames_only_the_chunk_in_hand_and_fences_its_holder(stores, keys):
    lease = leases.grant(stores.control, keys, "backlog", "local", -1)
    stores.control.execute("update control.chunks set state = 'running' where chunk_key = %s", [keys[0]])
    recording.reclaim(stores.control, lease.id, SchedulingSettings())
    recording.Recorder(stores, lease).record(result_for(keys[1], error=GONE), [])
    chunks = selected_chunks(stores.control, Selection())
    assert [(chunk["state"], chunk["failures"]) for chunk in chunks] == [("pending", 1), ("pending", 0), ("pending", 0)]


def test_heartbeats_keep_a_lease_and_report_its_loss(stores, keys):
    lease = leases.grant(stores.control, keys, "backlog", "local", -1)
    with heartbeat(stores.home, lease.id, 2) as lost:
        eventually(lambda: not leases.standing(stores.control)[0]["expired"], "a renewal")
        leases.release(stores.control, lease.id)
        assert lost.wait(60)


def test_chunks_read_by_an_older_worker_or_another_profile_are_outdated(stores, keys):
    attempt(stores, keys[0])
    attempt(stores, keys[1], worker_version=0)
    attempt(stores, keys[2], profile_digest="other")
    assert [chunk["is_outdated"] for chunk in selected_chunks(stores.control, Selection())] == [False, True, True]
