"""`sfot probe`: what a video is, without scanning it."""

import argparse
import sys

from sfot.errors import ExitStatus
from sfot.output import Output
from sfot.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a Twitch or YouTube URL, a VOD id, an HLS URL or a file")


def main(arguments: argparse.Namespace, settings: Settings) -> int:
    from sfot.media.sources import open_video

    with open_video(arguments.source, settings) as video:
        Output(sys.stdout).write(video.info)
    return ExitStatus.OK
