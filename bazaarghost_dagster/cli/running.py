"""Run the pipeline's jobs in this process, recorded in the same instance that the daemon and the UI use."""

import io
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import dagster as dg
from rich.console import Console
from rich.progress import Progress

from bazaarghost_dagster.base.errors import Incomplete, MissingDependency, PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import report_changes
from bazaarghost_dagster.defs.loading import load_definitions
from bazaarghost_dagster.defs.resources import stores_resource
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.events import report_actions
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.orchestration.partitions import CHUNKS, register_chunks
from bazaarghost_dagster.pipeline.publishing.modeling import failed_tests
from bazaarghost_dagster.pipeline.scanning.batch import ChunksFailed
from bazaarghost_dagster.pipeline.scanning.dispatch import first_range
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control import check_requests, chunks, unpublished
from bazaarghost_dagster.stores.control.database import open_control

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass
class Jobs:
    stores: Stores
    instance: dg.DagsterInstance

    def run(
        self, job: str, config: jobs.RunConfig | None = None, tags: Mapping[str, str] | None = None
    ) -> dict[str, dict[str, Any]]:
        """Run a job, raising what its assets raise. Returns their metadata by asset name."""
        definition, resources = load_definitions().resolve_job_def(job), {"stores": stores_resource(self.stores.home)}
        report_actions(self.stores.control, self.instance)  # first, as they led to this run
        try:
            # Dagster prints each event that it fails to store, as on a full disk. The error that it raises is enough.
            with redirect_stderr(io.StringIO()):
                result = definition.execute_in_process(
                    run_config={**(config or {}), **_QUIET}, instance=self.instance, tags=tags, resources=resources
                )
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
        made = [event.step_materialization_data.materialization for event in result.get_asset_materialization_events()]
        return {each.asset_key.path[-1]: {name: item.value for name, item in each.metadata.items()} for each in made}

    def scan_and_publish(self, chunk_keys: Sequence[str], vod_ids: Sequence[str] = ()) -> None:
        """What succeeded is published even if some chunks fail; the failure is raised after that."""
        control = self.stores.control
        rescanned = {chunk.chunk_key for chunk in chunks.named(control, chunk_keys) if chunk.scanned_at}
        if chunk_keys:
            with _scanning_bar(self.stores.home, chunk_keys):
                self._scan(chunk_keys)
        if unpublished.changes(control) or check_requests.waiting(control, backing_off_too=True):
            self.publish()
        scanned = chunks.named(control, chunk_keys)
        report_changes([chunk for chunk in scanned if chunk.chunk_key in rescanned and chunk.state == "done"])
        _raise_if_unfinished(scanned)
        if any(change.held_by for change in unpublished.changes(control, [*vod_ids, *(c.vod_id for c in scanned)])):
            self.raise_failed_tests()

    def _scan(self, chunk_keys: Sequence[str]) -> None:
        """Run the scan job over these keys, a range at a time. The ledger tells how each chunk went."""
        remaining, size = list(chunk_keys), self.stores.home.settings(SchedulingSettings).batch_chunks
        while wanted := remaining[:size]:
            register_chunks(self.instance, wanted)
            batch = first_range(wanted, self.instance.get_dynamic_partitions(CHUNKS))
            remaining = [key for key in remaining if key not in batch]
            with suppress(ChunksFailed):
                self.run(jobs.SCAN, jobs.scan_config(rescan=False), jobs.scan_tags(batch, "backlog"))

    def publish(self) -> dict[str, Any]:
        return self.run(jobs.PUBLISH, jobs.publish_config())["published"]

    def raise_failed_tests(self) -> None:
        if failed := failed_tests(self.stores):
            raise PermanentError(
                f"The test {failed[0]} fails, so the VODs that it names are held back. See `bazaarghost check`."
            )


@contextmanager
def open_jobs(home: Home) -> Iterator[Jobs]:
    with open_stores(home) as stores, open_instance(home) as instance:
        yield Jobs(stores, instance)


@contextmanager
def _scanning_bar(home: Home, chunk_keys: Sequence[str]) -> Iterator[None]:
    """A thread reads the progress from the ledger."""
    bar = Progress(console=Console(stderr=True), redirect_stdout=False, redirect_stderr=False, transient=True)
    task, finished = bar.add_task(f"Scanning {counted(len(chunk_keys), 'chunk')}", total=100), threading.Event()

    def follow() -> None:
        with suppress(TransientError), open_control(home) as control:
            is_last = False
            while not is_last:
                is_last, listed = finished.wait(0.5), chunks.named(control, chunk_keys)
                percent = fmean([c.percent for c in listed], [c.end_second - c.start_second for c in listed])
                bar.update(task, completed=percent)
                # A bar that never moved would only clutter the error that follows it.
                bar.live.transient = percent == 0

    with bar:
        (follower := threading.Thread(target=follow, daemon=True)).start()
        try:
            yield
        finally:
            finished.set()
            follower.join()
            bar.console.quiet = bar.live.transient and not bar.console.is_interactive  # or it leaves an empty line


def _raise_if_unfinished(scanned: list[chunks.Chunk]) -> None:
    # A rescan that was given up leaves its chunk done, with the error.
    if not (unfinished := [chunk for chunk in scanned if chunk.state != "done" or chunk.error_kind]):
        return
    worst = min(unfinished, key=lambda chunk: (chunk.error_kind is None, chunk.error_kind == "gaps", chunk.chunk_key))
    reason = worst.parked_reason or worst.error_message or "the run was stopped"
    if worst.error_kind == "dependency":
        raise MissingDependency(reason)
    kind = PermanentError if worst.parked_reason else Incomplete if worst.error_kind == "gaps" else TransientError
    raise kind(
        f"{len(unfinished)} of {counted(len(scanned), 'chunk')} did not complete; "
        f"`bazaarghost retry` takes them up again. {worst.chunk_key}: {reason}"
    )
