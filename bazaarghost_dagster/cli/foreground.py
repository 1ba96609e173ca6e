"""Run the pipeline's jobs in this process, recorded in the same instance that the daemon and the UI use."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import dagster as dg

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.definitions import defs
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.instance import open_instance, register_chunks
from bazaarghost_dagster.orchestration.reaping import reap
from bazaarghost_dagster.orchestration.resources import stores_resource
from bazaarghost_dagster.pipeline.catalog.added import plan_added, vod_id_of
from bazaarghost_dagster.pipeline.scanning import leases
from bazaarghost_dagster.pipeline.scanning.batch import ChunksFailed
from bazaarghost_dagster.pipeline.scanning.dispatch import first_range
from bazaarghost_dagster.pipeline.scanning.importing import Window, record_window
from bazaarghost_dagster.pipeline.scanning.recording import Outcome
from bazaarghost_dagster.pipeline.scanning.runners.selection import default_runner_name
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control.database import column, scalar
from sfot.media.address import parse_source

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_WAIT_SECONDS = 1


@dataclass
class Foreground:
    stores: Stores
    instance: dg.DagsterInstance

    def run(
        self, job: str, config: jobs.RunConfig | None = None, tags: Mapping[str, str] | None = None
    ) -> dict[str, dict[str, Any]]:
        """Run a job, raising what its assets raise. Returns their metadata by asset name."""
        try:
            result = defs.resolve_job_def(job).execute_in_process(
                run_config={**(config or {}), **_QUIET},
                instance=self.instance,
                tags=tags,
                resources={"stores": stores_resource(self.stores.home)},
            )
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
        made = [event.step_materialization_data.materialization for event in result.get_asset_materialization_events()]
        return {each.asset_key.path[-1]: {name: item.value for name, item in each.metadata.items()} for each in made}

    def scan(self, chunk_keys: Sequence[str]) -> None:
        """Give each pending chunk one attempt, and wait for those that another run holds.

        The chunks' rows tell how it went.
        """
        control, settings = self.stores.control, self.stores.home.settings(SchedulingSettings)
        runner, untried = default_runner_name(self.stores.home), list(chunk_keys)
        while True:
            reap(self.stores, self.instance)
            pending = self._in_states(untried, ["pending"])
            if keys := [key for key in untried if key in pending][: settings.batch_chunks]:
                batch = first_range(keys, register_chunks(self.instance, keys))
                if lease := leases.grant(control, batch, "backlog", runner, settings.lease_seconds):
                    untried = [key for key in untried if key not in lease.chunk_keys]
                    with suppress(ChunksFailed):
                        self.run(jobs.SCAN, tags=jobs.range_tags(lease.chunk_keys, lease.id, lease.lane))
            elif self._in_states(chunk_keys, ["leased", "running"]):
                time.sleep(_WAIT_SECONDS)
            else:
                return

    def import_window(self, window: Window) -> list[Outcome]:
        """Record another machine's scan, cataloging its video if that is new."""
        source = window.result.source
        vod_id = vod_id_of(self.stores.control, parse_source(source))
        if not scalar(self.stores.control, "select true from control.active_vods where vod_id = %s", [vod_id]):
            self.run(jobs.ADD_VIDEO, jobs.video_config(source, window.start, window.end))
        plan_added(self.stores, source, window.start, window.end)
        outcomes = list(record_window(self.stores, vod_id, window))
        register_chunks(self.instance, [outcome.chunk_key for outcome in outcomes])
        for outcome in outcomes:
            if outcome.problem is None:
                made = dg.AssetMaterialization("detections", "Imported.", partition=outcome.chunk_key)
                self.instance.report_runless_asset_event(made)
        return outcomes

    def _in_states(self, chunk_keys: Collection[str], states: list[str]) -> set[str]:
        query = """
            select chunk_key from control.chunks join control.active_vods using (vod_id)
            where chunk_key = any(%s) and state = any(%s)
        """
        return set(column(self.stores.control, query, [list(chunk_keys), states]))


@contextmanager
def open_foreground(home: Home) -> Iterator[Foreground]:
    with open_stores(home) as stores, open_instance(home) as instance:
        yield Foreground(stores, instance)
