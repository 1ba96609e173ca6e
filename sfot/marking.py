"""Changes a profile so that it finds the emblem which the operator marked in one frame, and tries it on others."""

import math
from dataclasses import replace
from statistics import fmean

from sfot.calibrate import SCALES, placed_at, scale_of
from sfot.errors import ErrorKind, SfotError
from sfot.profiles import Profile
from sfot.records import Detection, Rank
from sfot.settings import Settings
from sfot.vision.bounds import BoundsFinder
from sfot.vision.emblems import as_text, cut_emblem
from sfot.vision.gate import Gate, Plate
from sfot.vision.geometry import FRAME_HEIGHT, Place
from sfot.vision.inference import Weights
from sfot.vision.picture import Picture
from sfot.vision.reader import NameReader
from sfot.vision.verdict import SURE, Ballot, View

# In shares of the game's picture.
_USUAL_NAME_CENTRE = (0.76, 0.785)
_SAME_PLACE = 0.025
_SMALLEST_FULL_SCALE = 0.85
# In units.
_NAME_START = 39  # right of the emblem's centre
_LONGEST_NAME = 170
_SLIP = 8  # how far from the emblem's centre a mark may lie


class Marker:
    def __init__(self, settings: Settings) -> None:
        weights = Weights(settings.weights)
        self._gate, self._reader, self._bounds = Gate(weights), NameReader(settings, weights), BoundsFinder(weights)

    def mark(self, picture: Picture, profile: Profile, rank: Rank, x: float, y: float, *, is_patch: bool) -> Profile:
        """With a template if the emblem is not known as that rank, and a new place if the profile might miss it.

        `x` and `y` are shares of the frame. A patch moves the plate within the game, which must then fill the frame.
        """
        place = Place(x * picture.width, y * picture.height, picture.height / FRAME_HEIGHT * profile.scale)
        known = self._known_plate(picture, place, profile)
        place = known.place if known and known.rank == rank else self._centred(picture, known.place if known else place)
        if not known or known.rank != rank:
            profile = replace(profile, templates={**profile.templates, rank: as_text(cut_emblem(picture, place))})
        bounds = self._bounds.find(picture, place, None)
        name_x = place.x + (bounds.start + bounds.end) / 2 * place.unit
        if is_patch:
            if scale_of(place.unit, picture) < _SMALLEST_FULL_SCALE:
                raise SfotError(ErrorKind.USAGE, "For everyone, mark a frame that the game fills. This game is inset.")
            return _moved_to(profile, name_x / picture.width, place.y / picture.height)
        # Names are centred, so another name's emblem may lie anywhere between these.
        ends = [name_x - (_NAME_START + width / 2) * place.unit for width in (0, _LONGEST_NAME)]
        return _covering(profile, [(end / picture.width, place.y / picture.height) for end in ends], place, picture)

    def read(self, picture: Picture, profile: Profile) -> Detection | None:
        """With a picture of the plate. Unlike a scan, it has one frame to go by, and no clock."""
        if not (plate := self._gate.find(picture, profile, profile.plate_threshold)):
            return None
        ballot = Ballot(self._reader, profile.covered_from)
        ballot.add(View(picture, plate))
        matchup = ballot.close(0, evidence=True)
        return matchup.detection if matchup else None

    def _known_plate(self, picture: Picture, place: Place, profile: Profile) -> Plate | None:
        """What the networks make of the mark, at any size. A template that serves already is cut anew."""
        across, down = 2 * _SLIP * place.unit / picture.width, 2 * _SLIP * place.unit / picture.height
        x, y = place.x / picture.width, place.y / picture.height
        near = Profile(region=(x - across, y - down, x + across, y + down))
        found = (
            self._gate.find(picture, replace(near, scale=profile.scale * by), near.plate_threshold) for by in SCALES
        )
        return max(filter(None, found), key=lambda plate: plate.score, default=None)

    def _centred(self, picture: Picture, place: Place) -> Place:
        """A name reads only within three units of its line, so the name tells where the centre is."""
        tried = [replace(place, y=place.y + slip * place.unit) for slip in range(-_SLIP, _SLIP + 1, 2)]
        confidences = [self._reader.read(picture, each, None).confidence for each in tried]
        if not max(confidences):
            return place
        y = fmean(each.y for each, sure in zip(tried, confidences, strict=True) if sure >= SURE * max(confidences))
        start = self._bounds.find(picture, replace(place, y=y), None).start
        return Place(place.x + min(max(start - _NAME_START, -_SLIP), _SLIP) * place.unit, y, place.unit)


def _moved_to(profile: Profile, name_x: float, name_y: float) -> Profile:
    moved = round(name_x - _USUAL_NAME_CENTRE[0], 3), round(name_y - _USUAL_NAME_CENTRE[1], 3)
    is_searched = any(math.dist(moved, each) < _SAME_PLACE for each in (profile.moved or (0, 0), (0, 0)))
    return profile if is_searched else replace(profile, moved=moved)


def _covering(profile: Profile, centres: list[tuple[float, float]], place: Place, picture: Picture) -> Profile:
    scale = scale_of(place.unit, picture)
    is_searched = any(
        all(left <= x <= right and top <= y <= bottom for x, y in centres)
        for left, top, right, bottom in profile.regions()
    )
    if math.isclose(scale, profile.scale, rel_tol=0.08):
        return profile if is_searched else placed_at(centres, profile)
    return placed_at(centres, replace(profile, scale=scale))
