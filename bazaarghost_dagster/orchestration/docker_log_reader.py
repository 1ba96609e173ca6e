"""Read a worker container's log for Dagster Pipes."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

import dagster as dg
import docker
from dagster_docker import PipesDockerLogsMessageReader
from dagster_pipes import PIPES_PROTOCOL_VERSION_FIELD, PipesParams
from docker.models.containers import Container

from bazaarghost_dagster.pipeline.scanning.runners.base import ReadStreams
from bazaarghost_dagster.pipeline.scanning.runners.worker_streams import whole_lines


class WorkerLogReader(PipesDockerLogsMessageReader):
    """Passes on the worker's lines as they come. As Pipes messages, they could be read only after its exit."""

    expected_writer_count = 1  # what the inherited property returns, without its preview warning

    def __init__(self, read: ReadStreams) -> None:
        self._read = read

    @contextmanager
    def read_messages(self, handler: dg.PipesMessageHandler) -> Iterator[PipesParams]:
        self._handle_message = handler.handle_message
        with super().read_messages(handler) as params:
            yield params

    def consume_docker_logs(self, container: Container) -> None:
        self._read(_lines(container, stderr=False), self.without_pipes_messages(_lines(container, stdout=False)))

    def without_pipes_messages(self, log: Iterable[str]) -> Iterator[str]:
        for line in log:
            if line.startswith(f'{{"{PIPES_PROTOCOL_VERSION_FIELD}"'):
                self._handle_message(json.loads(line))
            else:
                yield line


def _lines(container: Container, **streams: bool) -> Iterator[str]:
    # No time limit: Podman answers only once the stream has a line.
    with closing(docker.from_env(timeout=None)) as engine:
        yield from whole_lines(engine.api.logs(container.id, stream=True, follow=True, **streams))
