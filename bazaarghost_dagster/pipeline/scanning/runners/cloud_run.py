"""Run the worker as the tasks of a Cloud Run job."""

import math
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from bazaarghost_dagster.base.errors import GhostError, MissingDependency, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.worker import WorkerLog
from bazaarghost_dagster.pipeline.scanning.runners import cloud_run_quota, worker_streams
from bazaarghost_dagster.pipeline.scanning.runners.base import Event
from bazaarghost_dagster.pipeline.scanning.runners.local import LocalRunner
from bazaarghost_dagster.pipeline.scanning.runners.markers import locked_marker
from bazaarghost_dagster.pipeline.scanning.runners.remote_tasks import (
    setup_to_send,
    suits_cloud_run,
    with_default_profile,
)
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import STOPPED, TaskTracker, runner_failure, task_list
from sfot.records import Failure, Task

if TYPE_CHECKING:
    from bazaarghost_dagster.pipeline.scanning.runners.cloud_run_job import CloudRunJob

TASK_LIST = "tasks.jsonl"  # as deploy/cloudrun/job.yaml calls it


class CloudRunRunner:
    def __init__(self, home: Home) -> None:
        self._home = home

    def run(self, tasks: Sequence[Task], cancelled: threading.Event) -> Generator[Event, None, None]:
        try:
            tasks = with_default_profile(self._home, tasks)
        except GhostError as error:
            yield from TaskTracker(tasks).close(runner_failure(str(error)))
            return
        if remote := [task for task in tasks if suits_cloud_run(task)]:
            yield from self._run_remotely(remote, cancelled)
        if local := [task for task in tasks if not suits_cloud_run(task)]:
            yield WorkerLog(
                "info", "YouTube's chunks, and those that need our files, are scanned here, not on Cloud Run."
            )
            yield from LocalRunner(self._home).run(local, cancelled)

    def check(self) -> None:
        """Use the bucket, and have Google validate a request to run the job. Nothing is run."""
        job, batch = open_job(self._home), "bazaarghost-check"
        job.upload(batch, TASK_LIST, b"")
        job.delete_files(batch)
        job.start(batch, 1, setup_to_send(self._home, []).values, dry_run=True)

    def remove_orphan(self, name: str) -> None:
        job = open_job(self._home)
        job.cancel(name)
        job.delete_files(name)

    def _run_remotely(self, tasks: Sequence[Task], cancelled: threading.Event) -> Iterator[Event]:
        with locked_marker(self._home, "cloudrun") as marker:
            batch = _Batch(self._home, marker.stem, tasks)
            try:
                yield from batch.start()
                yield from batch.follow(cancelled)
            except GhostError as error:
                yield from batch.close(runner_failure(str(error)))
            finally:
                # If Google is unreachable, the marker stays and `clear_orphans` tries again.
                with suppress(GhostError):
                    batch.clean_up()
                    marker.unlink()


def open_job(home: Home) -> "CloudRunJob":
    try:
        from bazaarghost_dagster.pipeline.scanning.runners.cloud_run_job import CloudRunJob
    except ImportError:
        raise MissingDependency(
            "Scanning on Cloud Run needs Google's clients: run `pip install '.[cloudrun]'` in the checkout."
        ) from None
    return CloudRunJob(home.settings(RunnerSettings))


class _Batch:
    """One execution. Its task I of N scans every Nth chunk from the Ith on, as `sfot run --shard` does."""

    def __init__(self, home: Home, name: str, tasks: Sequence[Task]) -> None:
        self._home, self._name, self._tasks = home, name, tasks
        self._settings = home.settings(RunnerSettings)
        self._execution, self._task_count = "", 0
        self._shards = {0: TaskTracker(tasks)}  # those that have not ended
        self._bytes_read: dict[str, int] = {}
        self._uploaded = self._may_be_running = False

    def start(self) -> Iterator[Event]:
        self._job = open_job(self._home)
        # Upload first, so that a job or bucket that is wrongly set up uses none of the day's cap.
        setup = setup_to_send(self._home, self._tasks)
        self._job.upload(self._name, TASK_LIST, task_list(self._tasks))
        self._uploaded = True
        for path, content in setup.files.items():
            self._job.upload(self._name, path, content)
        allowed = cloud_run_quota.reserve(self._home, len(self._tasks))
        tasks, refused = self._tasks[:allowed], self._tasks[allowed:]
        if refused:
            self._job.upload(self._name, TASK_LIST, task_list(tasks))
        count = self._task_count = math.ceil(allowed / self._settings.cloudrun_chunks_per_task)
        # A stop that we did not ask for is Cloud Run's time limit. Unless it counts, the chunk is retried for ever.
        self._shards = {index: TaskTracker(tasks[index::count], trust_stops=False) for index in range(count)}
        if refused:
            yield WorkerLog("info", f"The day's cap on Cloud Run is reached, so {len(refused)} chunks wait.")
            yield from TaskTracker(refused).close(STOPPED)
        if tasks:
            self._may_be_running = True
            self._execution = self._job.start(self._name, count, setup.environment(self._job.folder(self._name)))
            yield WorkerLog("info", f"Started {self._execution}.")

    def follow(self, cancelled: threading.Event) -> Iterator[Event]:
        watchdog = worker_streams.Watchdog()
        while self._shards:
            if cancelled.wait(self._settings.cloudrun_poll_seconds):
                yield from self._cancel()
                return
            try:
                for event in self._poll():
                    yield event
                    watchdog.note(event)
            except TransientError as error:
                if watchdog.failure():
                    raise
                yield WorkerLog("warning", str(error))
            else:
                if failure := watchdog.failure():
                    yield from self.close(failure)

    def close(self, ending: Failure) -> Iterator[Event]:
        while self._shards:
            yield from self._shards.popitem()[1].close(ending)

    def clean_up(self) -> None:
        if self._may_be_running:
            self._job.cancel(self._name)
        if self._uploaded:
            self._job.delete_files(self._name)

    def _cancel(self) -> Iterator[Event]:
        """Wait a little for the tasks' last lines, which may hold finished chunks."""
        deadline = time.monotonic() + 2 * worker_streams.GRACE_SECONDS
        with suppress(GhostError):
            self._job.cancel(self._name)
            while self._shards and time.monotonic() < deadline:
                time.sleep(min(1, self._settings.cloudrun_poll_seconds))
                yield from self._poll(cancelled=True)
        yield from self.close(STOPPED)

    def _poll(self, *, cancelled: bool = False) -> Iterator[Event]:
        # Ask which tasks have ended before reading their files, so that no last line is missed.
        endings = self._job.endings(self._execution, self._task_count)
        names = [f"{index}.{kind}" for index in self._shards for kind in ("jsonl", "log")]
        files = self._job.grown_files(self._name, {name: self._bytes_read.get(name, 0) for name in names})
        for index, tracker in list(self._shards.items()):
            for name, parse in ((f"{index}.jsonl", tracker.output), (f"{index}.log", tracker.log)):
                yield from map(parse, self._new_lines(name, files.get(name, b"")))
            if index in endings:
                yield from tracker.close(STOPPED if cancelled else endings[index])
                del self._shards[index]
        self._may_be_running = bool(self._shards)

    def _new_lines(self, name: str, content: bytes) -> Iterator[str]:
        """A file is copied while it is written, so its last line may be cut short."""
        start, end = self._bytes_read.get(name, 0), content.rfind(b"\n") + 1
        self._bytes_read[name] = max(start, end)
        return worker_streams.whole_lines([content[start:end]])
