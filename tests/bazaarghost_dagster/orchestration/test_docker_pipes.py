"""Both ends of the Pipes session, without an engine. tests/container runs them in a real one."""

import os
import subprocess
import sys
from pathlib import Path

import dagster as dg

from bazaarghost_dagster.base.worker import parse_log
from bazaarghost_dagster.orchestration.docker_log_reader import WorkerLogReader
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import parse_record, task_list
from sfot.errors import ExitStatus
from sfot.records import Task

ENTRYPOINT = Path(__file__).parents[3] / "deploy/sfot-pipes"


def test_tasks_go_in_as_extras_and_only_the_workers_own_lines_come_out():
    tasks = task_list([Task(id=name, source="ftp://nowhere.invalid/") for name in ("first", "zweite ü")])
    reader, seen = WorkerLogReader(read=None), {}

    @dg.asset
    def scanned(context: dg.AssetExecutionContext):
        with dg.open_pipes_session(context, dg.PipesEnvContextInjector(), reader, {"tasks": tasks.decode()}) as pipes:
            command = [sys.executable, ENTRYPOINT, "run", "--chunks", "-"]
            environment = os.environ | pipes.get_bootstrap_env_vars()
            seen["worker"] = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
            seen["log"] = list(reader.without_pipes_messages(seen["worker"].stderr.splitlines()))
        yield dg.MaterializeResult()

    with dg.DagsterInstance.ephemeral() as instance:
        run = dg.materialize([scanned], instance=instance)
        said = [entry.user_message for entry in instance.all_logs(run.run_id) if "[pipes]" in entry.user_message]

    assert seen["worker"].returncode == ExitStatus.USAGE
    assert [parse_record(line).chunk for line in seen["worker"].stdout.splitlines()] == ["first", "zweite ü"]
    assert ["ftp" in parse_log(line).message for line in seen["log"]] == [True, True]
    assert said == ["[pipes] external process successfully opened dagster pipes."]
