"""Choose a runner by name, and look after those that are configured."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.scanning.runners import claims, cloud_run_quota
from bazaarghost_dagster.pipeline.scanning.runners.base import Runner
from bazaarghost_dagster.pipeline.scanning.runners.cloud_run import CloudRunRunner, remove_batch
from bazaarghost_dagster.pipeline.scanning.runners.docker import DockerRunner, remove_container
from bazaarghost_dagster.pipeline.scanning.runners.local import LocalRunner
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings
from bazaarghost_dagster.pipeline.worker import call
from sfot.errors import SfotError

OVERFLOW_RUNNER = "cloudrun"


def default_runner_name(home: Home) -> str:
    return home.settings(RunnerSettings).runner


def make_runner(home: Home, name: str) -> Runner:
    clear_orphans(home)
    if name == "docker":
        return DockerRunner(home)
    if name == "cloudrun":
        is_overflow = default_runner_name(home) != name
        return CloudRunRunner(home, partial(cloud_run_quota.reserve, home)) if is_overflow else CloudRunRunner(home)
    return LocalRunner(home)


def check_worker(home: Home) -> None:
    """Raise now if the worker could not start, rather than after a video has been cataloged."""
    _checks(home)[default_runner_name(home)]()


def diagnose(home: Home) -> list[tuple[str, str | None]]:
    """Try each configured runner for real. Gives the name of each check, and its problem and remedy or None."""
    try:
        settings = home.settings(RunnerSettings)
    except GhostError as error:
        return [("runner settings", str(error))]
    # Videos are probed and previewed on this machine, whatever scans them.
    names = dict.fromkeys(["local", settings.runner, *([OVERFLOW_RUNNER] if settings.overflows else [])])
    return [(f"{name} runner", _problem(_checks(home)[name])) for name in names]


def clear_orphans(home: Home) -> None:
    """Remove the containers and cancel the executions of runs that were killed. Cheap when there are none."""
    for runner, remove in (("docker", remove_container), ("cloudrun", remove_batch)):
        for orphan in claims.orphans(home, runner):
            with suppress(GhostError):
                remove(home, orphan.name)
                orphan.settle()


def _checks(home: Home) -> dict[str, Callable[[], object]]:
    return {
        "local": partial(call, home, ["run", "--chunks", os.devnull], timeout=120),
        "docker": DockerRunner(home).check,
        "cloudrun": CloudRunRunner(home).check,
    }


def _problem(check: Callable[[], object]) -> str | None:
    try:
        check()
    except (GhostError, SfotError) as error:
        return str(error)
    return None
