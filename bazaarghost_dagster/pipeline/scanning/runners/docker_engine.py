"""Run one container through dagster-docker, and remove it whatever happens."""

import io
import os
import signal
import tarfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import dagster as dg
import docker
from dagster_docker import PipesDockerClient
from dagster_docker.pipes import PipesDockerLogsMessageReader
from dagster_pipes import DagsterPipesError
from docker.errors import APIError, DockerException, ImageNotFound, NotFound
from docker.models.containers import Container
from docker.types import LogConfig, Mount

from bazaarghost_dagster.base.errors import MissingDependency
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.scanning.runners.claims import claim
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import crash
from bazaarghost_dagster.pipeline.scanning.runners.worker_streams import GRACE_SECONDS
from sfot.records import Failure

LABEL = "bazaarghost.home"
_ENGINE_KEYS = ("DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "DOCKER_CONFIG")

Reader = Callable[[Iterator[bytes], Iterator[bytes]], None]


class WorkerContainer:
    """One thread calls `run`, and any other may call `stop`."""

    INPUT_FILE = "/tmp/tasks.jsonl"

    def __init__(self, home: Home) -> None:
        self._home, self._settings = home, home.settings(RunnerSettings)
        self._container: Container | None = None
        self._stopped = False

    def run(
        self,
        arguments: Sequence[str],
        read: Reader,
        *,
        environment: Mapping[str, str] | None = None,
        input_file: bytes = b"",
        shared: Sequence[Path] = (),
    ) -> int | Failure:
        """Give standard output and error to `read`, and return the exit status. `shared` is mounted read-only."""

        def prepare(container: Container) -> None:
            container.put_archive("/tmp", _archive(Path(self.INPUT_FILE).name, input_file))
            self._container = container

        def attend(container: Container) -> None:
            if self._stopped:
                self.stop()
            read(_follow(container, stderr=False), _follow(container, stdout=False))

        image = str(self._settings.worker_image)
        with _engine(self._home) as engine, claim(self._home, "docker") as claimed:
            try:
                _run_outside_pipes(
                    _PreparingClient(prepare, _StreamReader(attend)),
                    image=image,
                    command=list(arguments),
                    env=environment,
                    registry=self._registry(engine, image),
                    container_kwargs=self._options(claimed.name, shared),
                )
                state = engine.containers.get(claimed.name).attrs["State"]
            finally:
                self._container = None
                _remove(engine, claimed.name)
                claimed.settle()
        return self._ending(state["ExitCode"], out_of_memory=state["OOMKilled"])

    def stop(self) -> None:
        self._stopped = True
        if container := self._container:
            # `run` meets the same trouble, and reports it.
            with suppress(DockerException, OSError):
                container.stop(timeout=GRACE_SECONDS)

    def _ending(self, exit_status: int, *, out_of_memory: bool) -> int | Failure:
        advice = f"ran out of memory at {self._settings.docker_memory_mb} MB: raise BAZAARGHOST_DOCKER_MEMORY_MB."
        if exit_status and out_of_memory:
            return crash(f"The worker {advice}")
        # Not every engine notices that the kernel enforced the limit.
        if exit_status == 128 + signal.SIGKILL:
            return crash(f"The worker was ended by signal 9, which usually means that it {advice}")
        return exit_status

    def _registry(self, engine: docker.DockerClient, image: str) -> dict[str, str] | None:
        """Log in only to pull, so that scanning goes on while the registry is down."""
        username, password = self._settings.registry_username, self._settings.registry_password
        if not (username and password):
            return None
        with suppress(ImageNotFound):
            engine.images.get(image)
            return None
        host, _ = docker.auth.resolve_repository_name(image)
        return {"url": host, "username": username, "password": password.get_secret_value()}

    def _options(self, name: str, shared: Sequence[Path]) -> dict[str, Any]:
        memory = f"{self._settings.docker_memory_mb}m"
        return {
            "name": name,
            "labels": {LABEL: str(self._home.path)},
            "cpu_period": 100_000,
            "cpu_quota": round(self._settings.docker_cpus * 100_000),
            "mem_limit": memory,
            "memswap_limit": memory,
            "pids_limit": 512,
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "network_mode": self._settings.docker_network,
            # The results are read from the log, which the engine's own default may rotate or send away.
            "log_config": LogConfig(type=LogConfig.types.JSON, config={"max-size": "1g"}),
            "mounts": [Mount(str(path), str(path), type="bind", read_only=True) for path in shared],
            # The operator's files may be closed to the image's user.
            "user": f"{os.getuid()}:{os.getgid()}" if shared and os.getuid() else None,
        }


def remove_by_name(home: Home, name: str) -> None:
    with _engine(home) as engine:
        _remove(engine, name)


class _PreparingClient(PipesDockerClient):
    """Pipes has no public step between creating a container and starting it."""

    def __init__(self, prepare: Callable[[Container], None], reader: PipesDockerLogsMessageReader) -> None:
        super().__init__(message_reader=reader)
        self._prepare = prepare

    def _create_container(self, *arguments: Any, **options: Any) -> Container:
        container = super()._create_container(*arguments, **options)
        self._prepare(container)
        return container


class _StreamReader(PipesDockerLogsMessageReader):
    expected_writer_count = 1  # the same as the inherited property, which prints a warning

    def __init__(self, attend: Callable[[Container], None]) -> None:
        self._attend = attend

    def consume_docker_logs(self, container: Container) -> None:
        self._attend(container)


def _run_outside_pipes(client: PipesDockerClient, **options: Any) -> None:
    """The worker speaks its own lines, and the asset reports them chunk by chunk, so Pipes gets a context apart."""

    @dg.op
    def worker(context: dg.OpExecutionContext) -> None:
        # A failing exit status is no news to raise: the caller reads it.
        with suppress(DagsterPipesError):
            client.run(context=context, **options)

    with dg.build_op_context() as context:
        context.log.disabled = True
        worker(context)


@contextmanager
def _engine(home: Home) -> Iterator[docker.DockerClient]:
    # dagster-docker looks for the engine in the environment alone, not in our config file.
    os.environ.update({key: home.values[key] for key in _ENGINE_KEYS if key in home.values})
    try:
        with closing(docker.from_env()) as engine:
            yield engine
    except APIError as error:
        image = home.settings(RunnerSettings).worker_image
        raise MissingDependency(
            f"Docker cannot run {image}: {str(error.explanation).rstrip('.')}. "
            "Check BAZAARGHOST_WORKER_IMAGE, the registry's credentials and the BAZAARGHOST_DOCKER_ settings."
        ) from None
    except (DockerException, OSError) as error:
        raise MissingDependency(
            f"Cannot reach Docker at {os.environ.get('DOCKER_HOST') or 'its usual socket'} ({_root_cause(error)}): "
            "start it, let this user use it, or set DOCKER_HOST."
        ) from None


def _follow(container: Container, **streams: bool) -> Iterator[bytes]:
    """Podman answers only once the stream has a line, so this connects when it is first read, with no time limit."""
    with closing(docker.from_env(timeout=None)) as engine:
        yield from engine.api.logs(container.id, stream=True, follow=True, **streams)


def _root_cause(error: BaseException) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return getattr(error, "strerror", None) or str(error)


def _remove(engine: docker.DockerClient, name: str) -> None:
    with suppress(NotFound):
        engine.api.remove_container(name, force=True)


def _archive(name: str, content: bytes) -> bytes:
    entry, buffer = tarfile.TarInfo(name), io.BytesIO()
    entry.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()
