"""Scan chunks in the foreground under a progress bar, publish them, and say how it went."""

import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from bazaarghost_dagster.base.errors import GhostError, Incomplete, MissingDependency, PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import report_changes
from bazaarghost_dagster.cli.running import Jobs
from bazaarghost_dagster.stores.control import check_requests, chunks, unpublished
from bazaarghost_dagster.stores.control.database import open_control
from bazaarghost_dagster.stores.postgres.connection import Connection


def scan_and_publish(pipeline: Jobs, chunk_keys: Sequence[str], vod_ids: Sequence[str] = ()) -> None:
    """What succeeded is published even if some chunks fail; the failure is raised after that."""
    control = pipeline.stores.control
    rescanned = {chunk.chunk_key for chunk in chunks.named(control, chunk_keys) if chunk.scanned_at}
    if chunk_keys:
        _scan_with_bar(pipeline, chunk_keys)
    if unpublished.changes(control) or check_requests.waiting(control, backing_off_too=True):
        pipeline.publish()
    scanned = chunks.named(control, chunk_keys)
    report_changes([chunk for chunk in scanned if chunk.chunk_key in rescanned and chunk.state == "done"])
    if failure := _failure(scanned):
        raise failure
    if any(change.held_by for change in unpublished.changes(control, [*vod_ids, *(c.vod_id for c in scanned)])):
        pipeline.raise_failed_tests()


def _scan_with_bar(pipeline: Jobs, chunk_keys: Sequence[str]) -> None:
    columns = (TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    finished = threading.Event()
    bar = Progress(*columns, console=Console(file=sys.stderr), redirect_stdout=False, redirect_stderr=False)
    task = bar.add_task(f"Scanning {counted(len(chunk_keys), 'chunk')}", total=100)
    follower = threading.Thread(target=_follow, args=(pipeline.stores.home, chunk_keys, bar, finished), daemon=True)
    with bar:
        follower.start()
        try:
            pipeline.scan(chunk_keys)
        finally:
            finished.set()
            follower.join()
            percent = _percent(pipeline.stores.control, chunk_keys)
            bar.update(task, completed=percent)
            # A bar that never moved would only clutter the error that follows it.
            bar.live.transient = percent == 0


def _follow(home: Home, chunk_keys: Sequence[str], bar: Progress, finished: threading.Event) -> None:
    with suppress(TransientError), open_control(home) as control:
        while not finished.wait(0.5):
            bar.update(bar.task_ids[0], completed=_percent(control, chunk_keys))


def _percent(control: Connection, chunk_keys: Sequence[str]) -> float:
    listed = chunks.named(control, chunk_keys)
    return fmean([chunk.percent for chunk in listed], [chunk.end_second - chunk.start_second for chunk in listed])


def _failure(scanned: list[chunks.Chunk]) -> GhostError | None:
    # A rescan that was given up leaves its chunk done, with the error.
    if not (unfinished := [chunk for chunk in scanned if chunk.state != "done" or chunk.error_kind]):
        return None
    worst = min(unfinished, key=lambda chunk: (chunk.error_kind is None, chunk.error_kind == "gaps", chunk.chunk_key))
    reason = worst.parked_reason or worst.error_message or "the run was stopped"
    if worst.error_kind == "dependency":
        return MissingDependency(reason)
    kind = PermanentError if worst.parked_reason else Incomplete if worst.error_kind == "gaps" else TransientError
    return kind(
        f"{len(unfinished)} of {counted(len(scanned), 'chunk')} did not complete; "
        f"`bazaarghost retry` takes them up again. {worst.chunk_key}: {reason}"
    )
