import dagster as dg
import pytest

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.defs.upkeep import jobs as upkeep_jobs
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.run_health import UPKEEP_JOBS, review_runs
from bazaarghost_dagster.pipeline.health.problems import DAEMON_HEARTBEAT, current_problems
from bazaarghost_dagster.stores.control import key_values
from tests.support import ops

control = ops.control


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as opened:
        yield opened


@pytest.fixture
def tick(control, instance):
    key_values.note(control, DAEMON_HEARTBEAT)
    return lambda: review_runs(control, instance)


def run(instance, job, problem=None, run_key=None):
    """A run of that name, which fails as an asset would."""

    @dg.op
    def work():
        if problem:
            raise TransientError(problem)

    tags = {"dagster/run_key": run_key} if run_key else {}
    dg.GraphDefinition(job, node_defs=[work]).to_job().execute_in_process(
        instance=instance, raise_on_error=False, tags=tags
    )


def problems(control):
    return {problem.key: problem.message for problem in current_problems(control)}


def test_three_failed_polls_are_an_incident_until_one_works(control, instance, tick):
    for _ in range(3):
        tick()
        assert problems(control) == {}
        run(instance, jobs.POLL, "Helix answered HTTP 500.")
    tick()
    assert problems(control) == {"catalog_failing": "The last 3 runs of poll_streams failed: Helix answered HTTP 500."}
    run(instance, jobs.POLL)
    tick()
    assert problems(control) == {}


@pytest.mark.parametrize("job", [jobs.SWEEP, "tidy_lake"])
def test_three_failed_runs_of_another_job_are_its_own_incident(control, instance, tick, job):
    for _ in range(3):
        run(instance, job, "No space left.")
    tick()
    assert problems(control) == {f"job_failing:{job}": f"The last 3 runs of {job} failed: No space left."}
    run(instance, job)
    tick()
    assert problems(control) == {}


@pytest.mark.parametrize(("job", "whole"), [(jobs.SUBSCRIBE, jobs.DISCOVER), (jobs.COMPACT_LAKE, jobs.TIDY_LAKE)])
def test_a_job_without_a_schedule_is_mended_by_a_later_run_that_includes_it(control, instance, tick, job, whole):
    run(instance, whole)
    for _ in range(3):
        run(instance, job, "It failed.")
    tick()
    assert len(problems(control)) == 1
    run(instance, whole)
    tick()
    assert problems(control) == {}


def test_every_upkeep_job_is_watched():
    assert {job.name for job in vars(upkeep_jobs).values() if isinstance(job, dg.JobDefinition)} == {
        *UPKEEP_JOBS,
        jobs.KEEP_HOUSE,
    }
