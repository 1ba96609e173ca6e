"""Turns the frames that show one plate into one answer, by a vote."""

import base64
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2

from sfot.records import Detection, NameState
from sfot.settings import NAME_CHARACTERS
from sfot.vision.gate import Plate
from sfot.vision.picture import Picture, Pixels
from sfot.vision.reader import NameReader, Reading

SURE = 0.9
SOLID = 0.85  # opacity outside a fade
ONE_FRAME = 0.97  # what confidence is left without a second frame to agree
RESPELT = 0.8  # the most confidence in a name that the character set cannot spell
LONGEST_NAME = 13
LIKELY = 0.5  # a name's confidence
UNAIDED = 0.99  # the gate's score at which a plate stands without a likely name on it
CROP_BOX = (-36, -34, 288, 68)  # of the evidence: left, top, width and height, in units from the emblem's centre


@dataclass(frozen=True)
class View:
    picture: Picture
    plate: Plate

    def crop(self) -> Pixels:
        """The plate in RGB, as large as in a 480p frame."""
        return self.picture.rgb(self.plate.place.window(*CROP_BOX))


@dataclass(frozen=True)
class Matchup:
    detection: Detection
    view: View  # the frame that bears it out best
    end: float  # of the name, or where a cover cuts it off: a share of the frame's width
    last_seen: float = 0


class Ballot:
    """The readings of one plate so far."""

    def __init__(self, reader: NameReader, covered_from: float | None) -> None:
        self._reader, self._covered_from = reader, covered_from
        self._views: list[View] = []
        self._readings: list[Reading] = []

    def __len__(self) -> int:
        return len(self._views)

    def add(self, view: View) -> None:
        self._views.append(view)
        expected = next((reading.name for reading in self._readings if reading.confidence >= SURE), None)
        self._readings.append(self._reader.read(view.picture, view.plate.place, self._covered_from, expected=expected))

    @property
    def settled(self) -> bool:
        return len(self) >= 2 and vote(self._readings).confidence >= SURE

    def close(self, time: float, *, evidence: bool) -> Matchup | None:
        """None where neither the name nor the gate is convincing."""
        winner = vote(self._readings)
        best = max(
            range(len(self)), key=lambda at: (self._readings[at].name == winner.name, self._readings[at].confidence)
        )
        view = self._views[best]
        if winner.state == "complete" and winner.confidence < SURE:
            self._readings[best] = self._reader.read(
                view.picture, view.plate.place, self._covered_from, second_opinion=True
            )
            winner = vote(self._readings)
        if winner.confidence < LIKELY and max(view.plate.score for view in self._views) < UNAIDED:
            return None
        ranks = Counter(view.plate.rank for view in self._views if view.plate.rank)
        respelt = any(reading.respelt for reading in self._readings if reading.name == winner.name)
        detection = Detection(
            time=round(time, 2),
            name=winner.name,
            state=winner.state,
            rank=ranks.most_common(1)[0][0] if ranks else None,
            confidence=round(min(winner.confidence, RESPELT) if respelt else winner.confidence, 3),
            frames=len(self),
            flags=flags_for(winner.name or "", respelt=respelt),
            evidence=_jpeg(view.crop()) if evidence else None,
        )
        place = view.plate.place
        return Matchup(detection, view, (place.x + self._readings[best].end * place.unit) / view.picture.width)


def vote(readings: Sequence[Reading]) -> Reading:
    """The reading with most confidence behind it. Frames share their faults, so agreement adds little to the best."""
    # A frame in which something hid the end does not speak against a longer name that is sure.
    starts = {
        reading.name[:length]
        for reading in readings
        if reading.name and reading.confidence >= SURE
        for length in range(len(reading.name))
    }
    support: dict[tuple[str | None, NameState], list[float]] = defaultdict(list)
    for reading in readings:
        if not (reading.state == "partial" and reading.name in starts):
            support[reading.name, reading.state].append(reading.confidence)
    name, state = max(support, key=lambda answer: (sum(support[answer]), answer[1] != "unreadable"))
    backing = support.pop((name, state))
    dissent = sum(map(sum, support.values()))
    agreement = sum(backing) / (sum(backing) + dissent) if dissent else 1
    return Reading(name, state, max(backing) * agreement * (ONE_FRAME if len(backing) == 1 else 1))


def flags_for(name: str, *, respelt: bool = False) -> tuple[str, ...]:
    """How a name breaks the rule that names have been seen to follow."""
    faults = {
        "unusual_length": len(name) == 1 or len(name) > LONGEST_NAME,
        "unusual_start": bool(re.match(r"[_.-]", name)),
        "unusual_characters": respelt or not set(name) <= set(NAME_CHARACTERS),
    }
    return tuple(flag for flag, present in faults.items() if present)


def _jpeg(rgb: Pixels) -> str:
    _, encoded = cv2.imencode(".jpg", rgb[:, :, ::-1], [cv2.IMWRITE_JPEG_QUALITY, 70])
    return base64.b64encode(encoded.tobytes()).decode()
