"""Under `bazaarghost up` a run is a fork of the process that has loaded the definitions. Elsewhere it is Dagster's."""

import os
import signal
from pathlib import Path

import dagster as dg
from dagster._core.launcher import LaunchRunContext
from dagster._grpc.types import ExecuteRunArgs

from bazaarghost_dagster.base import forking, processes
from bazaarghost_dagster.base.home import Home

_PROCESS_TAG = "bazaarghost/process"


class ForkingRunLauncher(dg.DefaultRunLauncher):
    def launch_run(self, context: LaunchRunContext) -> None:
        run, log = context.dagster_run, Home.from_environment().folder("logs") / "runs.log"
        if (socket_path := os.environ.get(forking.SOCKET_VARIABLE)) and run.job_code_origin:
            request = ExecuteRunArgs(run.job_code_origin, run.run_id, instance_ref=None)
            command = ["dagster", "api", "execute_run", dg.serialize_value(request)]
            try:
                process = forking.fork(Path(socket_path), "run", command, log)
            except (ConnectionRefusedError, FileNotFoundError):
                pass  # The parent is being started again.
            else:
                self._instance.add_run_tags(run.run_id, {_PROCESS_TAG: f"{run.run_id} {process.pid}"})
                return
        super().launch_run(context)

    def terminate(self, run_id: str) -> bool:
        run = self._instance.get_run_by_id(run_id)
        # A run that is executed again inherits the first one's tags.
        tagged, _, pid = run.tags.get(_PROCESS_TAG, "").partition(" ") if run else ("", "", "")
        if not run or run.is_finished or tagged != run_id:
            return bool(super().terminate(run_id))  # type: ignore[no-untyped-call]
        self._instance.report_run_canceling(run)
        found = [process for process in processes.services(Home.from_environment()) if process.pid == int(pid)]
        for process in found:
            process.send_signal(signal.SIGINT)
        return bool(found)
