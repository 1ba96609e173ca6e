"""Scan chunks in the foreground under a progress bar, publish them, and say how it went."""

import threading
from collections.abc import Sequence
from contextlib import suppress

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from bazaarghost_dagster.base.errors import GhostError, Incomplete, MissingDependency, PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.foreground import Foreground
from bazaarghost_dagster.cli.output import count
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.stores.control.changes import read_list
from bazaarghost_dagster.stores.control.database import open_control, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection


def scan_and_publish(pipeline: Foreground, chunk_keys: Sequence[str]) -> None:
    """What succeeded is published even if some chunks fail; the failure is raised after that."""
    control = pipeline.stores.control
    if chunk_keys:
        _scan_with_bar(pipeline, chunk_keys)
    if read_list(control, "unpublished") or read_list(control, "check_requests"):
        pipeline.run(jobs.PUBLISH)
    if failure := _failure(control, chunk_keys):
        raise failure


def _scan_with_bar(pipeline: Foreground, chunk_keys: Sequence[str]) -> None:
    columns = (TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    finished = threading.Event()
    bar = Progress(*columns, console=Console(stderr=True), redirect_stdout=False, redirect_stderr=False)
    task = bar.add_task(f"Scanning {count(len(chunk_keys), 'chunk')}", total=100)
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
    query = """
        select sum(percent * (end_second - start_second)) / sum(end_second - start_second)
        from control.chunks where chunk_key = any(%s)
    """
    return float(scalar(control, query, [list(chunk_keys)]))


def _failure(control: Connection, chunk_keys: Sequence[str]) -> GhostError | None:
    unfinished = control.execute(
        """
        select chunk_key, error_kind, coalesce(parked_reason, error_message, 'the run was stopped') as reason,
            parked_at is not null as parked
        from control.chunks join control.vods using (vod_id)
        where chunk_key = any(%s) and state <> 'done' order by error_kind is null, error_kind = 'gaps', chunk_key
        """,
        [list(chunk_keys)],
    ).fetchall()
    if not unfinished:
        return None
    worst = unfinished[0]
    if worst["error_kind"] == "dependency":
        return MissingDependency(worst["reason"])
    kind = PermanentError if worst["parked"] else Incomplete if worst["error_kind"] == "gaps" else TransientError
    return kind(
        f"{len(unfinished)} of {count(len(chunk_keys), 'chunk')} did not complete; "
        f"`bazaarghost retry` takes them up again. {worst['chunk_key']}: {worst['reason']}"
    )
