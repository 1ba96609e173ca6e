"""`sfot probe`: what a video is, without scanning it."""

import argparse

from sfot.errors import ExitStatus
from sfot.records import to_line
from sfot.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a Twitch or YouTube URL, a VOD id, an HLS URL or a file")


def main(arguments: argparse.Namespace, settings: Settings) -> int:
    from sfot.media.sources import open_video

    with open_video(arguments.source, settings) as video:
        print(to_line(video.info), flush=True)
    return ExitStatus.OK
