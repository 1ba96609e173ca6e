"""`sfot preview`: one sample for each task on standard input, printed before the next task is read."""

import argparse
import json
import sys
from contextlib import closing
from dataclasses import asdict

from sfot.errors import ErrorKind, ExitStatus, SfotError
from sfot.settings import Settings
from sfot.tasks import parse_tasks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Each line of standard input is a task, as for `sfot run --chunks`."


def main(arguments: argparse.Namespace, settings: Settings) -> int:
    from sfot.media.http import Fetcher
    from sfot.preview import Sampler
    from sfot.worker import shared_scanner

    if sys.stdin.isatty():
        raise SfotError(ErrorKind.USAGE, "give tasks on standard input (see `sfot preview --help`)")
    # A person judges by the crops, and has no use for the boards.
    settings = settings.model_copy(update={"evidence": True, "cards": None})
    with closing(Fetcher(settings)) as fetcher:
        sampler = Sampler(settings, shared_scanner(settings), fetcher)
        for line in sys.stdin:
            for task in parse_tasks([line]):
                print(json.dumps(asdict(sampler.sample(task)), separators=(",", ":")), flush=True)
    return ExitStatus.OK
