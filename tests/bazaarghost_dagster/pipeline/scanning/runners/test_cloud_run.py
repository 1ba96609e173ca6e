import json
import signal
import sys

import pytest

from bazaarghost_dagster.base.errors import MissingDependency
from bazaarghost_dagster.base.worker import WorkerLog
from bazaarghost_dagster.pipeline.scanning.runners import worker_streams
from bazaarghost_dagster.pipeline.scanning.runners.cloud_run import CloudRunRunner
from bazaarghost_dagster.pipeline.scanning.runners.selection import check_worker, clear_orphans
from sfot.records import Task
from tests.support.cloud_run import JOB, Fault
from tests.support.pipeline import eventually
from tests.support.runners import outcomes, results, stalling_vod, task, until_scanning

# The worker refuses these at once, without loading its models.
QUICK = [Task(id=f"chunk-{number}", source="ftp://nowhere.invalid/") for number in range(5)]
TWO = QUICK[:2]


def refused(tasks):
    return {each.id: "usage" for each in tasks}


def test_tasks_share_the_chunks_by_index_and_leave_the_bucket_empty(cloud, cloud_run):
    cloud.home.values.update(BAZAARGHOST_CLOUDRUN_CHUNKS_PER_TASK="2", TWITCH_CLIENT_SECRET="hush")

    events = cloud.scan(QUICK)

    (execution,) = cloud_run.executions
    written = {path.name: path.read_text().splitlines() for path in cloud_run.folder.glob("tmp*/*.jsonl")}
    assert {
        name: [json.loads(line)["chunk"] for line in lines if '"result"' in line] for name, lines in written.items()
    } == {
        "0.jsonl": ["chunk-0", "chunk-3"],
        "1.jsonl": ["chunk-1", "chunk-4"],
        "2.jsonl": ["chunk-2"],
    }
    assert outcomes(events) == refused(QUICK)
    assert "hush" not in json.dumps(execution.environment)
    assert not execution.cancelled
    assert cloud_run.objects() == []


@pytest.mark.parametrize(
    ("verdict", "number"),
    [("The memory limit was reached.", signal.SIGKILL), ("The timeout was reached.", signal.SIGTERM)],
    ids=["out of memory", "out of time"],
)
def test_a_task_that_cloud_run_ends_fails_alone(cloud, cloud_run, twitch, vod, vod_folder, verdict, number):
    cloud.home.values["BAZAARGHOST_CLOUDRUN_CHUNKS_PER_TASK"] = "2"
    events = cloud.events([task(stalling_vod(cloud.home, twitch, vod_folder), "busy"), *TWO])
    before = until_scanning(events, "busy")

    cloud_run.executions[0].tasks[0].end(verdict, number)

    everything = [*before, *events]
    assert outcomes(everything) == {"busy": "internal", "chunk-0": "usage", "chunk-1": "stopped"}
    assert results(everything)["busy"].error.message == f"Cloud Run ended the worker: {verdict}"


def test_a_task_that_reports_but_gets_no_further_is_cancelled(cloud, cloud_run, twitch, vod, vod_folder, monkeypatch):
    events = cloud.events([task(stalling_vod(cloud.home, twitch, vod_folder), "busy")])
    until_scanning(events, "busy")
    monkeypatch.setattr(worker_streams, "SILENCE_SECONDS", 3)

    assert "got no further" in results(list(events))["busy"].error.message
    assert cloud_run.executions[0].cancelled


def test_an_execution_that_never_starts_blames_no_chunk(cloud, cloud_run):
    cloud_run.start_failure = "Image 'worker' not found."

    events = cloud.scan(TWO)

    assert outcomes(events) == {"chunk-0": "dependency", "chunk-1": "stopped"}
    assert results(events)["chunk-0"].error.message.endswith("worker-0: Image 'worker' not found.")


def test_an_image_without_the_worker_blames_no_chunk(cloud, cloud_run):
    cloud_run.job_environment["PATH"] = "/usr/bin:/bin"

    failure = results(cloud.scan(TWO))["chunk-0"].error

    assert failure.kind == "dependency"
    assert "sfot: not found" in failure.message or "sfot: command not found" in failure.message


def test_passing_errors_while_following_lose_nothing(cloud, cloud_run):
    cloud_run.faults += [Fault("GET .*/tasks", 503, count=2), Fault("GET /download", 429, count=1)]

    events = cloud.scan(TWO)

    assert outcomes(events) == refused(TWO)
    assert sum(isinstance(event, WorkerLog) and "just now" in event.message for event in events) == 3


def test_a_lasting_outage_ends_the_run_and_is_cleaned_up_later(cloud, cloud_run, monkeypatch):
    monkeypatch.setattr(worker_streams, "SILENCE_SECONDS", 0.3)
    cloud_run.faults.append(Fault("executions", 503))

    assert outcomes(cloud.scan(TWO)) == {"chunk-0": "dependency", "chunk-1": "stopped"}
    assert len(cloud.markers()) == 1

    eventually(lambda: not cloud.workers(), "the task to end")
    cloud_run.faults.clear()
    clear_orphans(cloud.home)
    assert cloud.markers() == cloud_run.objects() == []


def test_an_execution_whose_answer_was_lost_is_cancelled_and_not_repeated(cloud, cloud_run, twitch, vod, vod_folder):
    cloud_run.faults.append(Fault(":run", 503, after=True))

    events = cloud.scan([task(stalling_vod(cloud.home, twitch, vod_folder), "busy")])

    assert outcomes(events) == {"busy": "dependency"}
    assert [execution.cancelled for execution in cloud_run.executions] == [True]


def test_files_never_go_to_the_cloud(cloud, cloud_run, tmp_path):
    with_emblems = Task(id="emblems", source="ftp://nowhere.invalid/", profile={"emblems": str(tmp_path)})

    events = cloud.scan([Task(id="file", source=str(tmp_path / "gone.mp4")), with_emblems])

    assert results(events).keys() == {"file", "emblems"}
    assert cloud_run.executions == []


@pytest.mark.parametrize(
    ("fault", "cause", "remedy"),
    [
        (Fault(f"GET /v2/{JOB}$", 404), f"Cannot read {JOB} (404", "check BAZAARGHOST_CLOUDRUN_JOB"),
        (Fault("/upload/", 403), "Cannot write to the bucket ghost-batches (403: Permission denied)", "the roles"),
        (Fault(":run", 403), f"Cannot run {JOB} (403: Permission denied)", "the roles"),
    ],
    ids=["no such job", "closed bucket", "may not run"],
)
def test_a_wrong_setup_is_explained_by_the_check_and_by_a_run(cloud, cloud_run, fault, cause, remedy):
    cloud_run.faults.append(fault)

    with pytest.raises(MissingDependency) as raised:
        CloudRunRunner(cloud.home).check()
    failure = results(cloud.scan(TWO))["chunk-0"].error

    assert cause in str(raised.value)
    assert remedy in str(raised.value)
    assert (failure.kind, failure.message) == ("dependency", str(raised.value))
    assert cloud_run.executions == cloud_run.objects() == cloud.markers() == []


def test_a_job_without_a_bucket_is_explained(cloud, cloud_run):
    cloud_run.mounts_bucket = False

    with pytest.raises(MissingDependency, match="mounts no bucket"):
        check_worker(cloud.home)


@pytest.mark.parametrize("content", [None, "hush", "[]", '{"private_key": "hush"}'], ids=str)
def test_a_bad_key_file_is_explained_and_not_quoted(bare_home, tmp_path, content):
    if content:
        (tmp_path / "key.json").write_text(content)
    bare_home.values.update(BAZAARGHOST_CLOUDRUN_JOB=JOB, GOOGLE_APPLICATION_CREDENTIALS=str(tmp_path / "key.json"))

    with pytest.raises(MissingDependency, match="set GOOGLE_APPLICATION_CREDENTIALS") as raised:
        CloudRunRunner(bare_home).check()

    assert "hush" not in str(raised.value)


def test_without_the_extra_it_says_what_to_install(cloud, monkeypatch):
    monkeypatch.delitem(sys.modules, "bazaarghost_dagster.pipeline.scanning.runners.cloud_run_job", raising=False)
    monkeypatch.setitem(sys.modules, "google.api_core.retry", None)

    failure = results(cloud.scan(TWO))["chunk-0"].error

    assert failure.kind == "dependency"
    assert "pip install '.[cloudrun]'" in failure.message
