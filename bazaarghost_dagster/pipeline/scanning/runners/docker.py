"""Run the worker as a container of its image."""

import threading
from collections.abc import Generator, Iterator, Sequence
from typing import TYPE_CHECKING

from bazaarghost_dagster.base.errors import GhostError, MissingDependency
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.scanning.runners.base import Event
from bazaarghost_dagster.pipeline.scanning.runners.remote_tasks import local_paths, portable_settings, portable_tasks
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import task_list, unusable
from bazaarghost_dagster.pipeline.scanning.runners.worker_streams import GRACE_SECONDS, Follower, whole_lines
from sfot import WORKER_VERSION
from sfot.errors import SfotError
from sfot.records import Failure, Task

if TYPE_CHECKING:
    from bazaarghost_dagster.pipeline.scanning.runners.docker_engine import WorkerContainer


class DockerRunner:
    def __init__(self, home: Home) -> None:
        self._home = home

    def run(self, tasks: Sequence[Task], cancelled: threading.Event) -> Generator[Event, None, None]:
        container, follower = _new_container(self._home), Follower(tasks)

        def attend() -> None:
            try:
                follower.end(self._scan(container, tasks, follower))
            except (GhostError, SfotError) as error:
                follower.end(unusable(str(error)))
            except Exception as error:  # This thread must not end unheard.
                follower.end(unusable(f"Running the container failed with {type(error).__name__}: {error}"))

        def stop() -> None:
            container.stop()
            attendant.join(2 * GRACE_SECONDS)

        attendant = threading.Thread(target=attend, daemon=True)
        attendant.start()
        yield from follower.events(stop, cancelled)

    def check(self) -> None:
        """Pull the image if it is missing, and run it."""
        printed: list[str] = []

        def read(output: Iterator[bytes], _log: Iterator[bytes]) -> None:
            printed.extend(whole_lines(output))

        if isinstance(ending := _new_container(self._home).run(["--version"], read), Failure):
            raise MissingDependency(ending.message)
        if printed != [expected := f"sfot {WORKER_VERSION}"]:
            raise MissingDependency(
                f"{self._home.settings(RunnerSettings).worker_image} does not answer as {expected}: "
                "set BAZAARGHOST_WORKER_IMAGE to the worker of this release."
            )

    def _scan(self, container: "WorkerContainer", tasks: Sequence[Task], follower: Follower) -> int | Failure:
        tasks = portable_tasks(self._home, tasks)
        # A file that is gone is for the worker to report, as the failure of that chunk alone.
        shared = {path for task in tasks for path in local_paths(task) if path.is_absolute() and path.exists()}
        return container.run(
            ["run", "--chunks", container.INPUT_FILE],
            follower.read,
            environment=portable_settings(self._home),
            input_file=task_list(tasks),
            shared=sorted(shared),
        )


def remove_container(home: Home, name: str) -> None:
    from bazaarghost_dagster.pipeline.scanning.runners.docker_engine import remove_by_name

    remove_by_name(home, name)


def _new_container(home: Home) -> "WorkerContainer":
    # It imports Dagster, which is too slow for every command that only names a runner.
    from bazaarghost_dagster.pipeline.scanning.runners.docker_engine import WorkerContainer

    return WorkerContainer(home)
