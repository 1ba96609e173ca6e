"""Run the worker as a container of its image. The caller's launcher starts it, and this module does the rest."""

import io
import os
import signal
import tarfile
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

import docker
from docker.errors import APIError, DockerException, ImageNotFound, NotFound
from docker.types import LogConfig, Mount

from bazaarghost_dagster.base.errors import GhostError, MissingDependency, causes
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.scanning.runners.base import Event, LaunchContainer, ReadStreams
from bazaarghost_dagster.pipeline.scanning.runners.markers import locked_marker
from bazaarghost_dagster.pipeline.scanning.runners.remote_tasks import (
    files_needed,
    setup_to_send,
    with_default_profile,
)
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import task_list, worker_crash
from bazaarghost_dagster.pipeline.scanning.runners.worker_streams import GRACE_SECONDS, supervise
from sfot import WORKER_VERSION
from sfot.records import Failure, Task

ENTRYPOINT = "/usr/local/bin/sfot-pipes"  # deploy/sfot-pipes
# Files are copied into the running container, as a remote engine could not mount them. The worker awaits the last.
_FOLDER, _LAST_FILE = "/tmp", "copied"
_AWAIT_FILES = ["sh", "-c", f'until [ -e {_FOLDER}/{_LAST_FILE} ]; do sleep 0.05; done; exec "$0" "$@"']
_ENGINE_KEYS = ("DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "DOCKER_CONFIG")


class DockerRunner:
    def __init__(self, home: Home, launch_container: LaunchContainer | None) -> None:
        self._home, self._launch_container = home, launch_container
        self._settings = home.settings(RunnerSettings)
        self._image = str(self._settings.worker_image)

    def run(self, tasks: Sequence[Task], cancelled: threading.Event) -> Generator[Event, None, None]:
        running: str | None = None  # the container's name, while it runs
        stopping = threading.Event()

        def stop() -> None:
            stopping.set()
            if name := running:
                # If the engine is unreachable, `scan` reports it.
                with suppress(GhostError), self._engine() as engine:
                    engine.api.stop(name, timeout=GRACE_SECONDS)

        def scan(read: ReadStreams) -> int | Failure:
            if self._launch_container is None:
                raise MissingDependency("The docker runner scans only inside a Dagster run.")
            sent = with_default_profile(self._home, tasks)
            setup = setup_to_send(self._home, sent)
            # A missing file is not mounted, so that the worker fails only the chunks that need it.
            mounts = {path for task in sent for path in files_needed(task) if path.is_absolute() and path.exists()}

            def on_start(output: Iterable[str], log: Iterable[str]) -> None:
                nonlocal running
                if setup.files:
                    engine.api.put_archive(name, _FOLDER, _archive(setup.files | {_LAST_FILE: b""}))
                running = name
                if stopping.is_set():  # cancelled while the image was being pulled
                    stop()
                read(output, log)
                running = None

            with self._reserve_container() as (engine, name):
                options = self._options(name, sorted(mounts))
                options["environment"] = setup.environment(_FOLDER)
                if setup.files:
                    options["entrypoint"] = _AWAIT_FILES + options["entrypoint"]
                self._launch_container(self._image, task_list(sent).decode(), options, on_start)
                return self._ending(engine.containers.get(name).attrs["State"])

        return supervise(tasks, scan, stop, cancelled)

    def check(self) -> None:
        """Pull the image if it is missing, and run it under the limits of a scan."""
        ask_version = {"entrypoint": ["sh", "-c", f"test -x {ENTRYPOINT} && exec sfot --version"]}
        with self._reserve_container() as (engine, name):
            container = engine.containers.run(self._image, detach=True, **self._options(name, []) | ask_version)
            container.wait()
            printed, ending = container.logs(stderr=False), self._ending(engine.containers.get(name).attrs["State"])
        if isinstance(ending, Failure):
            raise MissingDependency(ending.message)
        if printed.decode(errors="replace").strip() != f"sfot {WORKER_VERSION}":
            raise MissingDependency(
                f"{self._image} is not the worker of this release: build it anew, or change BAZAARGHOST_WORKER_IMAGE."
            )

    def remove_orphan(self, name: str) -> None:
        with self._engine() as engine, suppress(NotFound):
            engine.api.remove_container(name, force=True)

    @contextmanager
    def _reserve_container(self) -> Iterator[tuple[docker.DockerClient, str]]:
        """Give an engine that has the image, and a name. The container of that name is removed whatever happens."""
        with self._engine() as engine:
            self._pull_if_missing(engine)
            with locked_marker(self._home, "docker") as marker:
                try:
                    yield engine, marker.stem
                finally:
                    self.remove_orphan(marker.stem)
                    marker.unlink()

    def _pull_if_missing(self, engine: docker.DockerClient) -> None:
        """Only a pull logs in, so that scanning goes on while the registry is down."""
        try:
            engine.images.get(self._image)
        except ImageNotFound:
            username, password = self._settings.registry_username, self._settings.registry_password
            login = {"username": username, "password": password.get_secret_value()} if password else None
            engine.images.pull(self._image, auth_config=login)

    def _options(self, name: str, mounts: Sequence[Path]) -> dict[str, Any]:
        memory = f"{self._settings.docker_memory_mb}m"
        return {
            "name": name,
            "entrypoint": [ENTRYPOINT, "run", "--chunks", "-"],
            "labels": {"bazaarghost.home": str(self._home.path)},
            "cpu_period": 100_000,
            "cpu_quota": round(self._settings.docker_cpus * 100_000),
            "mem_limit": memory,
            "memswap_limit": memory,
            "pids_limit": 512,
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "network_mode": self._settings.docker_network,
            # The results are read from the log, which the engine's default driver may rotate or send elsewhere.
            "log_config": LogConfig(type=LogConfig.types.JSON, config={"max-size": "1g"}),
            "mounts": [Mount(str(path), str(path), type="bind", read_only=True) for path in mounts],
            # The image's own user may not be allowed to read the operator's files.
            "user": f"{os.getuid()}:{os.getgid()}" if mounts and os.getuid() else None,
        }

    def _ending(self, state: dict[str, Any]) -> int | Failure:
        advice = f"ran out of memory at {self._settings.docker_memory_mb} MB: raise BAZAARGHOST_DOCKER_MEMORY_MB."
        if state["ExitCode"] and state["OOMKilled"]:
            return worker_crash(f"The worker {advice}")
        # Not every engine sets OOMKilled.
        if state["ExitCode"] == 128 + signal.SIGKILL:
            return worker_crash(f"The worker was ended by signal 9, which usually means that it {advice}")
        return int(state["ExitCode"])

    @contextmanager
    def _engine(self) -> Iterator[docker.DockerClient]:
        # dagster-docker finds the engine through the environment alone, and these may come from our config file.
        os.environ.update({key: self._home.values[key] for key in _ENGINE_KEYS if key in self._home.values})
        try:
            with closing(docker.from_env()) as engine:
                yield engine
        except APIError as error:
            raise MissingDependency(
                f"Docker cannot run {self._image}: {str(error.explanation).rstrip('.')}. "
                "Check BAZAARGHOST_WORKER_IMAGE, the registry's credentials and the BAZAARGHOST_DOCKER_ settings."
            ) from None
        except (DockerException, OSError) as error:
            raise MissingDependency(
                f"Cannot reach Docker at {os.environ.get('DOCKER_HOST') or 'its usual socket'} ({_root_cause(error)}): "
                "start it, let this user use it, or set DOCKER_HOST."
            ) from None


def _archive(files: Mapping[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for folder in sorted({str(parent) for path in files for parent in PurePosixPath(path).parents[:-1]}):
            member = tarfile.TarInfo(folder)
            member.type, member.mode = tarfile.DIRTYPE, 0o777  # the worker is not root, and writes in SFOT_STATE
            archive.addfile(member)
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            member.size, member.mtime = len(content), int(time.time())
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def _root_cause(error: BaseException) -> str:
    error = causes(error)[-1]
    return getattr(error, "strerror", None) or str(error)
