"""Run the pipeline's jobs in this process, recorded in the same instance that the daemon and the UI use."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import dataclass
from typing import Any

import dagster as dg

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.defs.loading import load_definitions
from bazaarghost_dagster.defs.resources import stores_resource
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.orchestration.partitions import CHUNKS, register_chunks
from bazaarghost_dagster.pipeline.publishing.modeling import failed_tests
from bazaarghost_dagster.pipeline.scanning.batch import ChunksFailed
from bazaarghost_dagster.pipeline.scanning.dispatch import first_range
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores, open_stores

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

    def scan(self, chunk_keys: Sequence[str]) -> None:
        """Run the scan job over these keys, a range at a time. The ledger tells how each chunk went."""
        remaining, size = list(chunk_keys), self.stores.home.settings(SchedulingSettings).batch_chunks
        while wanted := remaining[:size]:
            register_chunks(self.instance, wanted)
            batch = first_range(wanted, self.instance.get_dynamic_partitions(CHUNKS))
            remaining = [key for key in remaining if key not in batch]
            with suppress(ChunksFailed):
                self.run(jobs.SCAN, jobs.scan_config(rescan=False), jobs.scan_tags(batch, "backlog"))
            self.stores.lake.compact(crowded_only=True)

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
