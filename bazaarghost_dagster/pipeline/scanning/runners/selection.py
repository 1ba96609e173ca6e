"""Choose a runner by name, and look after those that are configured."""

from contextlib import suppress

from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.scanning.runners.base import LaunchContainer, Runner
from bazaarghost_dagster.pipeline.scanning.runners.cloud_run import CloudRunRunner
from bazaarghost_dagster.pipeline.scanning.runners.local import LocalRunner
from bazaarghost_dagster.pipeline.scanning.runners.markers import orphaned_markers
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings

OVERFLOW_RUNNER = "cloudrun"


def default_runner_name(home: Home) -> str:
    return home.settings(RunnerSettings).runner


def make_runner(home: Home, name: str, launch_container: LaunchContainer | None = None) -> Runner:
    """Only the docker runner needs `launch_container`."""
    clear_orphans(home)
    return _runner(home, name, launch_container)


def check_worker(home: Home, name: str | None = None) -> None:
    """Try a runner for real, and raise now if its worker could not start, rather than after a video is cataloged."""
    _runner(home, name or default_runner_name(home)).check()


def runners_in_use(home: Home) -> list[str]:
    """Videos are probed and previewed on this machine, whatever scans them."""
    settings = home.settings(RunnerSettings)
    return list(dict.fromkeys(["local", settings.runner, *([OVERFLOW_RUNNER] if settings.overflows else [])]))


def clear_orphans(home: Home) -> None:
    """Remove the containers and cancel the executions of runs that were killed. Cheap when there are none."""
    for name in ("docker", "cloudrun"):
        for marker in orphaned_markers(home, name):
            with suppress(GhostError):
                _runner(home, name).remove_orphan(marker.stem)
                marker.unlink(missing_ok=True)


def _runner(home: Home, name: str, launch_container: LaunchContainer | None = None) -> Runner:
    if name == "docker":
        # Docker's client is slow to import, and most commands never need it.
        from bazaarghost_dagster.pipeline.scanning.runners.docker import DockerRunner

        return DockerRunner(home, launch_container)
    return CloudRunRunner(home) if name == "cloudrun" else LocalRunner(home)
