import json

import pytest

from bazaarghost_dagster.base.records import Span
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.catalog.chunks import add_chunks
from bazaarghost_dagster.pipeline.scanning import batch, recording
from bazaarghost_dagster.pipeline.scanning.backlog import outdated, requeue
from bazaarghost_dagster.pipeline.scanning.dispatch import next_batches, pools
from bazaarghost_dagster.pipeline.scanning.heartbeat import heartbeat
from bazaarghost_dagster.stores.control import check_requests, chunks, leases
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake import delta
from bazaarghost_dagster.stores.lake.tables import SCANS
from sfot.errors import ErrorKind
from sfot.records import Failure, Gap, Progress, profile_digest
from tests.support.ops import backdate_fact
from tests.support.pipeline import attempt, catalog, due_chunks, eventually, finish, result_for, row_of, seen, vet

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
    return [str(key) for key in add_chunks(stores, vod_id, [Span(0, 5400)])]


def stored_names(stores, key):
    scans = stores.lake.scans.read([key.partition("_")[0]])
    return [found.name for scan in scans for found in scan.detections]


def test_scans_merge_their_small_files_every_quarter_of_an_hour(stores, keys, monkeypatch):
    merges, compact = [], stores.lake.compact
    monkeypatch.setattr(delta, "CROWDED_FILES", 1)
    monkeypatch.setattr(stores.lake, "compact", lambda **options: merges.append(compact(**options)))
    attempt(stores, keys[0], seen(10, "First"))
    backdate_fact(stores.control, recording.FILES_MERGED, minutes=15)
    attempt(stores, keys[1], seen(1810, "Second"))
    attempt(stores, keys[2], seen(3610, "Third"))
    assert (len(merges), stored_names(stores, keys[0])) == (1, ["First", "Second", "Third"])


def test_a_transient_failure_waits_while_the_other_chunks_go_on(stores, keys):
    attempt(stores, keys[0], error=NETWORK)
    assert due_chunks(stores) == keys[1:]
    chunk = row_of(stores, "chunks", chunk_key=keys[0])
    assert (chunk["state"], chunk["failures"], chunk["error_message"]) == ("pending", 1, "timed out")


def test_a_permanent_failure_parks_the_vod_until_it_is_retried(stores, keys):
    attempt(stores, keys[0], error=GONE)
    assert column(stores.control, "select parked_reason from control.vods") == [
        "The video is unavailable: subscriber-only"
    ]
    assert due_chunks(stores) == []
    requeue(stores.control, [keys[0]])
    assert due_chunks(stores) == keys


def test_a_vod_that_plays_after_all_is_unparked_with_growing_waits(stores, keys):
    attempt(stores, keys[0], error=GONE)
    sweep(stores, "requested")
    assert due_chunks(stores) == keys
    attempt(stores, keys[0], error=GONE)
    sweep(stores, "requested")
    assert due_chunks(stores) == keys[1:]


def test_a_chunk_out_of_attempts_gets_one_more_the_next_day(stores, keys):
    stores.home.values["BAZAARGHOST_MAX_ATTEMPTS"] = "1"
    attempt(stores, keys[0], error=NETWORK)
    assert due_chunks(stores) == keys[1:]
    stores.control.execute("update control.chunks set not_before = now() - interval '25 hours'")
    assert due_chunks(stores) == keys
    attempt(stores, keys[0], error=NETWORK)
    assert due_chunks(stores) == keys[1:]


def test_a_run_that_raises_rests_the_runner(stores, keys):
    with pytest.raises(ZeroDivisionError):
        list(batch.scan_lease(stores, leases.claim(stores.control, keys, "backlog", "local", 60), lambda: 1 / 0))
    assert (leases.holders(stores.control), list(next_batches(stores, {}, list))) == ([], [])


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
        patch.setattr(check_requests, "add", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            attempt(stores, keys[0], seen(10, "Once"))
    assert due_chunks(stores, limit=1) == keys[:1]
    attempt(stores, keys[0], seen(10, "Once"))
    assert stored_names(stores, keys[0]) == ["Once"]


def test_a_leased_chunk_goes_to_nobody_else(stores, keys):
    leases.claim(stores.control, keys[:2], "backlog", "local", 60)
    assert leases.claim(stores.control, keys, "backlog", "local", 60).chunk_keys == (keys[2],)


def test_a_lapsed_lease_blames_only_the_chunk_in_hand_and_fences_its_holder(stores, keys):
    lease = leases.claim(stores.control, keys, "backlog", "local", -1)
    stores.control.execute("update control.chunks set state = 'running' where chunk_key = %s", [keys[0]])
    recording.reclaim(stores, lease.id, "local")
    recording.Recorder(stores, lease).record(result_for(keys[1], error=GONE), [])
    states = [(chunk.state, chunk.failures) for chunk in chunks.named(stores.control, keys)]
    assert states == [("pending", 1), ("pending", 0), ("pending", 0)]


def test_a_result_that_comes_after_its_lease_lapsed_does_not_overwrite_a_newer_one(stores, keys):
    lapsed = leases.claim(stores.control, keys[:1], "backlog", "local", -1)
    late = recording.Recorder(stores, lapsed)
    recording.reclaim(stores, lapsed.id, "local")
    attempt(stores, keys[0], seen(10, "Newer"))
    assert late.record(result_for(keys[0]), [seen(10, "Stale"), seen(50, "Extra")]).scan is None
    assert (stored_names(stores, keys[0]), row_of(stores, "chunks", chunk_key=keys[0])["matchups"]) == (["Newer"], 1)


def test_a_run_waits_for_a_chunk_that_another_holds_and_does_not_scan_it_again(stores, keys):
    other = leases.claim(stores.control, keys[:1], "backlog", "local", 60)

    def other_run_finishes():
        recording.Recorder(stores, other).record(result_for(keys[0]), [])

    events = batch.scan_chunks(stores, keys[:1], pools(stores.home)["backlog"], "run", None, other_run_finishes)
    assert list(events) == [batch.Skipped(keys[0], "It is done.")]


def test_heartbeats_keep_a_lease_and_report_its_loss(stores, keys):
    lease = leases.claim(stores.control, keys, "backlog", "local", -1)
    with heartbeat(stores.home, lease.id, 2) as lost:
        eventually(lambda: not leases.holders(stores.control)[0].is_expired, "a renewal")
        leases.release(stores.control, lease.id)
        assert lost.wait(60)


def test_chunks_read_by_an_older_worker_or_another_profile_are_outdated(stores, keys):
    attempt(stores, keys[0])
    attempt(stores, keys[1], worker_version=0)
    attempt(stores, keys[2], profile_digest="other")
    assert [chunk.chunk_key for chunk in outdated(stores, chunks.named(stores.control, keys))] == keys[1:]


def test_a_chunk_read_with_the_default_profile_is_current(stores, keys, tmp_path):
    (tmp_path / "profile.json").write_text(json.dumps({"scale": 0.9}))
    stores.home.values["SFOT_PROFILE"] = str(tmp_path / "profile.json")
    attempt(stores, keys[0], profile_digest=profile_digest({"scale": 0.9}))
    attempt(stores, keys[1])
    assert [chunk.chunk_key for chunk in outdated(stores, chunks.named(stores.control, keys))] == keys[1:2]


def test_the_backlogs_results_share_writes_and_a_dying_run_blames_none_that_had_finished(index):
    [vod] = index.catalog(chunks=4)
    keys = due_chunks(index.stores)

    class Quick:
        def run(self, tasks, cancelled):
            for task in tasks:
                yield Progress(chunk=task.id, position=task.start, percent=0, load=0, rss_mb=0)
                if task.id == self.fatal:
                    raise OSError("The disk is full.")
                yield result_for(task.id)

    def scan(fatal):
        Quick.fatal = fatal
        return list(batch.scan_lease(index.stores, leases.claim(index.control, keys, "backlog", "local", 60), Quick))

    with pytest.raises(OSError, match="full"):
        scan(fatal=keys[3])
    assert column(index.control, "select failures from control.chunks order by chunk_key") == [0, 0, 0, 1]
    assert [outcome.chunk_key for outcome in scan(fatal=None)] == keys[1:]
    assert (len(index.stores.lake.scans.read([vod.id])), len(index.stores.lake.folder(SCANS).files())) == (4, 3)
