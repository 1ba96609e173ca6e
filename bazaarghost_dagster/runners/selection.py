"""Choose a runner by name."""

import os

from bazaarghost_dagster.home import Home
from bazaarghost_dagster.runners.base import Runner
from bazaarghost_dagster.runners.local import LocalRunner
from bazaarghost_dagster.runners.worker import call


def default_runner_name(home: Home) -> str:
    return "local"


def check_worker(home: Home) -> None:
    """Raise now if the worker could not start, rather than after a video has been cataloged."""
    call(home, ["run", "--chunks", os.devnull], timeout=120)


def make_runner(home: Home, name: str) -> Runner:
    return LocalRunner(home)
