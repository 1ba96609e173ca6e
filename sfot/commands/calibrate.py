"""`sfot calibrate`: a profile and a contact sheet for one streamer's layout."""

import argparse
import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, get_args

from sfot.errors import ErrorKind, ExitStatus, SfotError
from sfot.profiles import Profile
from sfot.records import Rank, Task
from sfot.settings import Settings
from sfot.tasks import check_window
from sfot.times import parse_time

if TYPE_CHECKING:
    from sfot.vision.picture import Pixels

PROFILE, SHEET, EMBLEMS = "profile.json", "contact-sheet.png", "emblems"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a Twitch or YouTube URL, a VOD id, an HLS URL or a file")
    add("--start", metavar="T", type=parse_time, default=0, help="where to begin: seconds, 1h2m3s or 1:02:03")
    add("--end", metavar="T", type=parse_time, help="where to stop, if 12 plates have not been found by then")
    add("--out", metavar="DIR", type=Path, default=Path("calibration"), help="where to write (default: calibration)")
    add("--cut-emblems", action="store_true", help="save the emblems found as templates, and name them in the profile")
    marked = "cut a template where the built-in gate sees nothing: X and Y are its centre as shares of the frame"
    add("--emblem", metavar="RANK,T,X,Y", type=_mark, action="append", default=[], help=f"{marked}; may be repeated")


def main(arguments: argparse.Namespace, settings: Settings) -> int:
    check_window(Task(id="", source=arguments.source, start=arguments.start, end=arguments.end))
    out: Path = arguments.out.resolve()
    try:
        # Everything is written aside first, so that a failure leaves an earlier calibration whole.
        with tempfile.TemporaryDirectory() as staging:
            (Path(staging) / "out").mkdir()  # the temporary folder itself is private, and its mode would be copied
            line = _calibrate(arguments, settings, Path(staging) / "out", out)
            out.mkdir(parents=True, exist_ok=True)
            (out / PROFILE).unlink(missing_ok=True)
            shutil.copytree(Path(staging) / "out", out, dirs_exist_ok=True)
    except OSError as error:
        raise SfotError(ErrorKind.USAGE, f"cannot write to {out}: {error.strerror or error}") from None
    print(json.dumps(line, separators=(",", ":")), flush=True)
    return ExitStatus.OK


def _calibrate(arguments: argparse.Namespace, settings: Settings, staging: Path, out: Path) -> dict[str, Any]:
    from sfot import calibrate
    from sfot.media.sources import open_video
    from sfot.vision.contact_sheet import draw_contact_sheet
    from sfot.vision.typeface import find_font

    base, marks = Profile.from_file(settings.profile), [calibrate.EmblemMark(*mark) for mark in arguments.emblem]
    with open_video(arguments.source, settings) as video:
        if arguments.start >= video.duration:
            message = f"the start ({arguments.start:g} s) is past the video's end ({video.duration:g} s)"
            raise SfotError(ErrorKind.USAGE, message)
        if marks:
            _save_emblems({mark.rank: calibrate.cut_marked(video, mark, base.scale) for mark in marks}, staging)
            base = replace(
                calibrate.placed_at([(mark.x, mark.y) for mark in marks], base), emblems=str(staging / EMBLEMS)
            )
        end = min(arguments.end or video.duration, video.duration)
        found = calibrate.survey(video, arguments.start, end, settings, base, anywhere=not marks)

    profile = calibrate.propose(found, base) if found else None
    if profile and arguments.cut_emblems:
        _save_emblems(calibrate.cut_found(found), staging)
    if profile:
        if (staging / EMBLEMS).is_dir():
            profile = replace(profile, emblems=str(out / EMBLEMS))
        (staging / PROFILE).write_text(json.dumps(profile.to_json(), indent=2) + "\n")
    draw_contact_sheet(found, profile, find_font(settings.font)).save(staging / SHEET)
    shown = ("time", "name", "state", "rank", "confidence")
    return {
        "type": "calibration",
        "profile": profile and profile.to_json(),
        "plates": [{key: getattr(matchup.detection, key) for key in shown} for matchup in found],
        "contact_sheet": str(out / SHEET),
    }


def _save_emblems(emblems: dict[Rank, "Pixels"], staging: Path) -> None:
    from PIL import Image

    for rank, pixels in emblems.items():
        (staging / EMBLEMS).mkdir(exist_ok=True)
        Image.fromarray(pixels).save(staging / EMBLEMS / f"{rank}.png")


def _mark(text: str) -> tuple[Rank, float, float, float]:
    try:
        rank, time, x, y = text.split(",")
        if rank in get_args(Rank) and 0 <= float(x) <= 1 and 0 <= float(y) <= 1:
            return cast(Rank, rank), parse_time(time), float(x), float(y)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not like gold,12:34,0.66,0.785")
