"""Finds the plate wherever a streamer's layout puts it, and proposes a profile."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import combinations
from statistics import median

from sfot.errors import ErrorKind, SfotError
from sfot.media.opened import SourceVideo
from sfot.profiles import Profile, Region, shifted
from sfot.records import Gap, Rank
from sfot.scan import Scanner
from sfot.settings import Settings
from sfot.video import Frame, Video
from sfot.vision.emblems import cut_emblem
from sfot.vision.gate import Gate, Plate
from sfot.vision.geometry import FRAME_HEIGHT, Place
from sfot.vision.picture import Picture, Pixels
from sfot.vision.verdict import SURE, Matchup
from sfot.worker import failure_behind

log = logging.getLogger(__name__)

SCALES = (0.7, 1.0, 1.4)  # the gate covers what lies between
ENOUGH_PLATES = 12
# Units around the emblems seen. Names are centred, so a longer one moves its emblem left and a shorter one right.
ROOM = (120, 32, 70, 32)
SAME_EDGE = 0.01
SAME_NAME = 0.6  # the likeness from which two readings may be of one name


@dataclass(frozen=True)
class EmblemMark:
    """The operator's word that an emblem's centre is at (x, y), as shares of the frame."""

    rank: Rank
    time: float
    x: float
    y: float


class WholeFrameGate(Gate):
    def find(self, picture: Picture, profile: Profile, threshold: float) -> Plate | None:
        """The rightmost plate at any scale, since the streamer's own is on the left."""
        everywhere = (replace(profile, region=(0, 0, 1, 1), moved=None, scale=profile.scale * by) for by in SCALES)
        # Templates give only their best match, which in the whole frame may be the streamer's own emblem.
        usual = [profile] if profile.emblems or profile.templates else []
        plates = [plate for each in (*everywhere, *usual) for plate in self.find_all(picture, each, threshold)]
        sure = [plate for plate in plates if plate.score >= profile.plate_threshold] or plates
        edge = max((plate.place.x - 20 * plate.place.unit for plate in sure), default=0)
        return max((plate for plate in sure if plate.place.x >= edge), key=lambda plate: plate.score, default=None)


def survey(
    video: SourceVideo, start: float, end: float, settings: Settings, profile: Profile, *, anywhere: bool
) -> list[Matchup]:
    """The first few matchups of the window."""
    scanner = Scanner(settings, WholeFrameGate if anywhere else Gate)
    found: list[Matchup] = []
    gaps: list[Gap] = []
    for item in scanner.matchups(video, start, end, replace(profile, covered_from=None)):
        if isinstance(item, Gap):
            log.warning("%g s to %g s were not scanned: %s", item.start, item.end, item.reason)
            gaps.append(item)
        elif isinstance(item, Matchup):
            found.append(item)
            if len(found) == ENOUGH_PLATES:
                break
    if not found and sum(gap.end - gap.start for gap in gaps) > (end - start) / 2:
        raise failure_behind(gaps[0], video, "most of the video could not be scanned")
    return _opponents(found) if anywhere else found


def _opponents(found: list[Matchup]) -> list[Matchup]:
    """Where a webcam hides the opponent's whole plate, the streamer's own is the rightmost."""
    if on_the_right := [matchup for matchup in found if _position(matchup)[0] >= 0.5]:
        return on_the_right
    names = {each.detection.name for each in found if each.detection.name and each.detection.confidence >= SURE}
    if any(_clearly_differ(*pair) for pair in combinations(names, 2)):
        return found
    if found:
        log.warning("the plates found are on the left and may be the streamer's own: they show no two different names")
    return []


def _clearly_differ(one: str, other: str) -> bool:
    """Over the letters that both have, since either may be cut off."""
    shared = min(len(one), len(other))
    return SequenceMatcher(None, one[:shared].lower(), other[:shared].lower()).ratio() < SAME_NAME


def propose(found: Sequence[Matchup], base: Profile) -> Profile:
    scale = round(median(scale_of(matchup.view.plate.place.unit, matchup.view.picture) for matchup in found), 2)
    sized = replace(base, scale=scale, covered_from=_covered_from(found))
    return placed_at([_position(matchup) for matchup in found], sized)


def scale_of(unit: float, picture: Picture) -> float:
    return min(3, max(0.3, round(unit / picture.height * FRAME_HEIGHT, 2)))


def placed_at(centres: Sequence[tuple[float, float]], base: Profile) -> Profile:
    """The region is where these emblems would have lain before `moved`, so it serves older videos too."""
    region, (across, down) = _region(centres, base.scale), base.moved or (0, 0)
    placed = replace(base, region=shifted(region, -across * base.scale, -down * base.scale))
    left, top, right, bottom = placed.regions()[0]
    is_whole = all(left < x < right and top < y < bottom for x, y in centres)
    return placed if is_whole else replace(base, region=region)


def cut_marked(video: Video, mark: EmblemMark, scale: float) -> Pixels:
    for frame in video.reader.frames(mark.time, mark.time + 2, step=2):
        if isinstance(frame, Frame):
            picture = Picture.from_frame(frame.picture)
            unit = picture.height / FRAME_HEIGHT * scale
            return cut_emblem(picture, Place(mark.x * picture.width, mark.y * picture.height, unit))
    raise SfotError(ErrorKind.USAGE, f"the video has no frame at {mark.time:g} s to cut the {mark.rank} emblem from")


def cut_found(found: Sequence[Matchup]) -> dict[Rank, Pixels]:
    """The clearest emblem of each rank seen."""
    views = sorted((matchup.view for matchup in found), key=lambda view: view.plate.score)
    return {view.plate.rank: cut_emblem(view.picture, view.plate.place) for view in views if view.plate.rank}


def _position(matchup: Matchup) -> tuple[float, float]:
    picture, place = matchup.view.picture, matchup.view.plate.place
    return place.x / picture.width, place.y / picture.height


def _region(centres: Sequence[tuple[float, float]], scale: float) -> Region:
    xs, ys = zip(*centres, strict=True)
    down = scale / FRAME_HEIGHT
    across = down * 9 / 16
    sides = (min(xs) - ROOM[0] * across, min(ys) - ROOM[1] * down, max(xs) + ROOM[2] * across, max(ys) + ROOM[3] * down)
    left, top, right, bottom = (round(min(1, max(0, side)), 3) for side in sides)
    return left, top, right, bottom


def _covered_from(found: Sequence[Matchup]) -> float | None:
    """An edge at which two or more names were cut off, and which no name crossed."""
    edges = [matchup.end for matchup in found if matchup.detection.state == "partial"]
    agreeing = [edge for edge in edges if abs(edge - median(edges)) <= SAME_EDGE]
    if len(agreeing) < 2 or any(matchup.end > median(agreeing) + SAME_EDGE for matchup in found):
        return None
    return round(median(agreeing), 4)
