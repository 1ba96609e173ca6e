"""`sfot uploads`: the videos of a YouTube channel or playlist."""

import argparse
import sys
from contextlib import closing

from sfot.errors import ErrorKind, ExitStatus, SfotError
from sfot.media.address import parse_youtube_list
from sfot.output import Output
from sfot.settings import Settings

MOST_VIDEOS = 5_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="a link to a YouTube channel or playlist")
    parser.add_argument("--limit", type=int, default=MOST_VIDEOS, help=f"how many to list, up to {MOST_VIDEOS:,}")


def main(arguments: argparse.Namespace, settings: Settings) -> int:
    from sfot.media.http import Fetcher
    from sfot.media.youtube_lists import list_uploads

    if not (url := parse_youtube_list(arguments.url)):
        raise SfotError(ErrorKind.USAGE, "expected youtube.com/@handle, /channel/ID or /playlist?list=ID")
    if not 1 <= arguments.limit <= MOST_VIDEOS:
        raise SfotError(ErrorKind.USAGE, f"--limit must be from 1 to {MOST_VIDEOS:,}")
    with closing(Fetcher(settings)) as fetcher:
        Output(sys.stdout).write(list_uploads(url, arguments.limit, settings, fetcher))
    return ExitStatus.OK
