import pytest

from bazaarghost_dagster.pipeline.scanning.undecodable import VODS_IN_A_ROW, resume_for_newer_worker
from bazaarghost_dagster.stores.control.database import column
from sfot import WORKER_VERSION
from sfot.errors import ErrorKind
from sfot.records import Failure
from tests.support.pipeline import attempt, catalog, due_chunks, finish, vet

UNDECODABLE = Failure(kind=ErrorKind.DECODE, message="the video cannot be decoded", transient=False)
GONE = Failure(kind=ErrorKind.UNAVAILABLE, message="deleted", transient=False)


@pytest.fixture
def keys(stores, twitch):
    channel = twitch.add_channel("streamer")
    for _ in range(VODS_IN_A_ROW + 2):
        twitch.add_vod(channel, duration=600)
    vet(stores, channel)
    return catalog(stores)


def parked(stores):
    return column(stores.control, "select vod_id || '_000000_000600' from control.vods where parked_at is not null")


def incidents(stores):
    return column(stores.control, "select key from control.incidents where closed_at is null")


def test_many_in_a_row_raise_an_alert_and_none_stays_parked(stores, keys):
    for key in keys[: VODS_IN_A_ROW - 1]:
        attempt(stores, key, error=UNDECODABLE)
    assert (len(parked(stores)), incidents(stores)) == (VODS_IN_A_ROW - 1, [])
    for key in keys[VODS_IN_A_ROW - 1 : -1]:
        attempt(stores, key, error=UNDECODABLE)
    assert (parked(stores), incidents(stores)) == ([], ["undecodable:twitch"])
    assert set(column(stores.control, "select state from control.chunks")) == {"pending"}


def test_videos_that_still_fail_once_another_decodes_are_parked(stores, keys):
    for key in keys[:-1]:
        attempt(stores, key, error=UNDECODABLE)
    attempt(stores, keys[-1])
    for key in keys[:-1]:
        attempt(stores, key, error=UNDECODABLE)
    assert (sorted(parked(stores)), incidents(stores)) == (keys[:-1], [])


def test_a_newer_worker_resumes_only_what_an_older_one_could_not_decode(stores, keys):
    attempt(stores, keys[0], error=UNDECODABLE, worker_version=WORKER_VERSION - 1)
    attempt(stores, keys[1], error=UNDECODABLE)
    attempt(stores, keys[2], error=GONE, worker_version=WORKER_VERSION - 1)
    resume_for_newer_worker(stores.control)
    assert sorted(parked(stores)) == keys[1:3]


def test_a_newer_worker_resumes_a_failed_rescan_and_what_ran_out_of_attempts_in_an_outage(stores, keys):
    attempt(stores, keys[0])
    finish(stores, keys[0], error=UNDECODABLE, worker_version=WORKER_VERSION - 1)
    assert parked(stores) == keys[:1]
    exhaust = "update control.chunks set state = 'failed', failures = 17, error_kind = 'decode' where chunk_key = %s"
    stores.control.execute(exhaust, [keys[1]])
    resume_for_newer_worker(stores.control)
    assert (parked(stores), keys[1] in due_chunks(stores)) == ([], True)
    stores.control.execute(exhaust, [keys[1]])
    resume_for_newer_worker(stores.control)
    assert keys[1] not in due_chunks(stores)
