import dagster as dg
import pytest

from bazaarghost_dagster.orchestration import jobs, reaping
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.orchestration.reaping import reap
from bazaarghost_dagster.orchestration.run_health import may_start
from bazaarghost_dagster.stores.control import leases
from tests.support.pipeline import catalog, vet

Status = dg.DagsterRunStatus


@pytest.fixture
def instance(stores):
    with open_instance(stores.home) as opened:
        yield opened


def test_leases_end_with_their_run_or_their_heartbeats_and_not_before(stores, instance, twitch):
    channel = twitch.add_channel("streamer")
    twitch.add_vod(channel, duration=6 * 1800)
    vet(stores, channel)
    keys = iter(catalog(stores))

    def lease(run_id, status, *, expired):
        if status:
            instance.add_run(dg.DagsterRun(jobs.SCAN, run_id, status=status))
        return leases.claim(stores.control, [next(keys)], "backlog", "local", -1 if expired else 600, run_id).id

    importing = lease(None, None, expired=False)
    working = lease("working", Status.STARTED, expired=False)
    lease(None, None, expired=True)
    lease("silent", Status.STARTED, expired=True)
    lease("cancelled", Status.CANCELED, expired=False)
    lease("killed", Status.STARTED, expired=False)
    with stores.home.lock("run-killed"):
        pass
    with stores.home.lock("run-working"), stores.home.lock("run-silent"):
        reap(stores, instance)

    assert {each.lease_id for each in leases.holders(stores.control)} == {importing, working}
    assert [instance.get_run_by_id(run).status for run in ("killed", "working")] == [Status.FAILURE, Status.STARTED]


def test_a_run_that_was_made_but_never_started_does_not_block_its_job(stores, instance, monkeypatch):
    instance.add_run(dg.DagsterRun(jobs.PUBLISH, "interrupted", status=Status.NOT_STARTED))
    monkeypatch.setattr(reaping, "_STARTUP_SECONDS", -1)
    reap(stores, instance)
    assert instance.get_run_by_id("interrupted").is_finished


def test_a_job_waits_for_its_last_run_and_backs_off_after_failures(instance):
    for job, statuses in {
        "a": [Status.STARTED],
        "b": [Status.FAILURE] * 8,
        "c": [Status.FAILURE, Status.SUCCESS],
    }.items():
        for status in statuses:
            instance.add_run(dg.DagsterRun(job, status=status))
    assert [may_start(instance, job) for job in "abcd"] == [False, False, True, True]
