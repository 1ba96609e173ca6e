"""`sfot run`: scan one window, or a list of chunks."""

import argparse
import re
import sys
from contextlib import closing, suppress
from pathlib import Path

from sfot.chunk import Chunk
from sfot.errors import ErrorKind, ExitStatus, SfotError, exit_status_for
from sfot.media.address import parse_source
from sfot.output import open_output
from sfot.profiles import read_profile
from sfot.records import Result, Task
from sfot.settings import Settings
from sfot.stopping import Stopped, stop_signals
from sfot.tasks import check_window, read_tasks
from sfot.times import parse_time

# When chunks end differently, the status is the first of these that any of them has.
_PRECEDENCE = (
    ExitStatus.MISSING_DEPENDENCY,
    ExitStatus.INTERNAL,
    ExitStatus.TRANSIENT,
    ExitStatus.USAGE,
    ExitStatus.PERMANENT,
    ExitStatus.GAPS,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", nargs="?", help="a Twitch or YouTube URL, a VOD id, an HLS URL or a file")
    add("--start", metavar="T", type=_time, help="where the window begins: seconds, 1h2m3s or 1:02:03")
    add("--end", metavar="T", type=_time, help="where it ends (default: with the video)")
    add("--chunks", metavar="FILE", help="scan the tasks in this file of JSON lines; - for standard input")
    add("--follow", action="store_true", help="with --chunks -: take tasks as they arrive, and wait for growing videos")
    add("--shard", metavar="I/N", type=_shard, help="take only the tasks whose index, from 0, is I modulo N")
    add("--output", metavar="FILE", type=Path, help="write the lines here instead of standard output")


def main(arguments: argparse.Namespace, settings: Settings) -> int:
    tasks, listed = _tasks(arguments), arguments.chunks is not None
    if arguments.output:
        _protect_inputs(arguments.output, tasks, arguments.chunks, settings)
    index, count = arguments.shard or (0, 1)
    tasks = tasks[index::count]
    profile = read_profile(settings.profile) if settings.profile else None
    # From here on, a signal must leave a result for every task.
    with stop_signals.held(), open_output(arguments.output) as output:
        from sfot.following import follow
        from sfot.media.http import Fetcher
        from sfot.worker import Worker, shared_scanner

        if arguments.follow:
            follow(sys.stdin.fileno(), settings, output, profile)
            return ExitStatus.OK
        scanner = shared_scanner(settings)
        if not tasks:  # callers use an empty list to check the installation
            scanner()
        with closing(Fetcher(settings)) as fetcher, closing(Worker(settings, scanner, fetcher)) as worker:
            statuses = {_exit_status(worker.run(Chunk(task, output, profile, listed=listed))) for task in tasks}
    if ExitStatus.TERMINATED in statuses and stop_signals.received:
        return Stopped(stop_signals.received).exit_status
    return next((status for status in _PRECEDENCE if status in statuses), ExitStatus.OK)


def _tasks(arguments: argparse.Namespace) -> list[Task]:
    if arguments.follow and (arguments.chunks != "-" or arguments.shard):
        raise SfotError(ErrorKind.USAGE, "--follow needs --chunks -, and does not go with --shard")
    if (arguments.source is None) == (arguments.chunks is None):
        raise SfotError(ErrorKind.USAGE, "give either a SOURCE or --chunks (see `sfot run --help`)")
    if arguments.chunks is None:
        if arguments.shard:
            raise SfotError(ErrorKind.USAGE, "--shard needs --chunks")
        task = Task(id="", source=arguments.source, start=arguments.start or 0, end=arguments.end)
        check_window(task)
        return [task]
    if arguments.start is not None or arguments.end is not None:
        raise SfotError(ErrorKind.USAGE, "--start and --end do not go with --chunks: each task has its own")
    return [] if arguments.follow else read_tasks(arguments.chunks)


def _protect_inputs(output: Path, tasks: list[Task], chunks: str | None, settings: Settings) -> None:
    inputs = [("the list of chunks", None if chunks == "-" else chunks), ("the profile", settings.profile)]
    inputs.append(("the card index", settings.cards))
    for source in {task.source for task in tasks}:
        with suppress(SfotError):  # a bad source fails its own chunk
            inputs.append(("the video", parse_source(source).location))
    for what, path in inputs:
        if path and _same_file(output, Path(path)):
            raise SfotError(ErrorKind.USAGE, f"--output would overwrite {what}")


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other) and one.is_file()
    except OSError:  # a URL, or a file that is not there
        return one.absolute() == other.absolute()


def _exit_status(result: Result) -> ExitStatus:
    if result.error:
        return exit_status_for(result.error.kind, transient=result.error.transient)
    return ExitStatus.GAPS if result.gaps else ExitStatus.OK


def _time(text: str) -> float:
    try:
        return parse_time(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not match or int(match[1]) >= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 0 to N-1")
    return int(match[1]), int(match[2])
