"""The `sfot` command: parses the arguments, runs one command, and turns any failure into a line and an exit status."""

import argparse
import atexit
import ctypes
import gc
import os
import platform
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from sfot import WORKER_VERSION
from sfot.commands import COMMANDS
from sfot.errors import ErrorKind, ExitStatus, SfotError, exit_status_for
from sfot.logs import configure_logging, failure_of, log_failure
from sfot.output import OutputError
from sfot.stopping import Stopped, stop_signals

_M_ARENA_MAX = -8


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SfotError(ErrorKind.USAGE, f"{message} (see `{self.prog} --help`)")


def main(words: Sequence[str] | None = None) -> int:
    configure_logging("warning")
    stop_signals.listen()
    try:
        with stop_signals.allowed():
            return _run(sys.argv[1:] if words is None else words)
    except BrokenPipeError:  # whoever read our output has left, as `head` does
        _discard_output()
        return ExitStatus.BROKEN_PIPE
    except (Exception, Stopped) as error:
        failure = failure_of(error)
        log_failure(failure)
        if isinstance(error, OutputError):
            _discard_output()
        if stop_signals.received:
            return Stopped(stop_signals.received).exit_status
        return exit_status_for(failure.kind, transient=failure.transient)


def _run(words: Sequence[str]) -> int:
    _collect_garbage_rarely()
    _share_one_heap()
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # looking for any reads every package's metadata
    from sfot.settings import add_setting_flags, load_settings

    parser = _Parser(prog="sfot", description="Find The Bazaar's matchup screens in a video and read the names.")
    parser.add_argument("--version", action="version", version=f"sfot {WORKER_VERSION}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if words and words[0] == name:  # the other commands are not even imported
            module = import_module(f"sfot.commands.{name}")
            module.add_arguments(command)
            add_setting_flags(command)
    arguments = parser.parse_args(words)
    settings = load_settings(vars(arguments), os.environ)
    configure_logging(settings.log_level)
    _limit_library_threads(settings.threads)
    status: int = module.main(arguments, settings)
    return status


def _discard_output() -> None:
    """Python would try the failed write again at exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _limit_library_threads(threads: int) -> None:
    """These libraries start a spinning thread per core when they are imported, unless told otherwise first."""
    for key in ("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[key] = str(threads)


def _share_one_heap() -> None:
    """glibc would keep each prefetching thread's freed segments in a heap of its own: 50 MB more at 1080p."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _collect_garbage_rarely() -> None:
    """Importing the libraries makes many lasting objects, which the default would walk again and again."""
    gc.collect(1)  # it is nearly due, and costs 1 ms now against 35 after the imports
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
