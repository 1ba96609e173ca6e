"""Start the docker runner's containers through Dagster Pipes. deploy/sfot-pipes is the other end."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import dagster as dg
from dagster_pipes import DagsterPipesError

from bazaarghost_dagster.pipeline.scanning.runners.base import LaunchContainer, ReadStreams


def launcher(context: dg.AssetExecutionContext) -> LaunchContainer:
    """After a launch the asset must yield its output or raise: Pipes makes even an optional output required."""

    def launch(image: str, tasks: str, options: Mapping[str, Any], read: ReadStreams) -> None:
        # Every run imports this module, and only those that use Docker should pay for importing its client.
        from dagster_docker import PipesDockerClient

        from bazaarghost_dagster.orchestration.docker_log_reader import WorkerLogReader

        client = PipesDockerClient(message_reader=WorkerLogReader(read))
        # This error only says that the exit status is not 0. The runner reads the status and explains it.
        with suppress(DagsterPipesError):
            client.run(context=context, image=image, extras={"tasks": tasks}, container_kwargs=options)

    return launch
