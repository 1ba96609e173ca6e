"""What `sfot preview` prints, and the rule that judges it. This module imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from typing import Literal, NamedTuple

from sfot.records import Detection, Result, Still

_LEGIBLE = 0.5  # the confidence under which a name counts as covered
_SAME_NAME = 0.8  # the likeness from which two readings are taken for one name
_FEWEST_NAMES = 2  # one name alone may be a widget's
_ENOUGH_NAMES = 6
_FIGHTS_FOR_A_FAULT = 8  # any streamer looks away now and then, so one fault in this many fights is forgiven


class Verdict(StrEnum):
    READS_WELL = "reads well"
    NAME_COVERED = "name covered"
    SAME_NAME = "same name repeating"
    NO_PLATES = "fights without plates"
    NO_GAME = "no game seen"
    TOO_FEW_FIGHTS = "too few fights"
    NO_VODS = "no VODs"


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str  # it names no player, since one may ask to be hidden
    is_sure: bool = False  # whether sampling may stop


@dataclass(frozen=True, kw_only=True)
class Sample:
    type: Literal["sample"] = "sample"
    result: Result  # of all the stretches that were scanned, as if they were one
    seconds: float = 0  # that they add up to
    detections: tuple[Detection, ...] = ()
    frames: tuple[Still, ...] = ()  # only if it does not read well

    def judgement(self) -> Judgement:
        return judge(self.detections, len(self.result.unseen_fights), saw_clock=self.result.skipped_seconds > 0)


def is_legible(found: Detection) -> bool:
    return found.state == "complete" and found.confidence >= _LEGIBLE


def judge(detections: Sequence[Detection], unseen_fights: int, *, saw_clock: bool) -> Judgement:
    """A fault is a fight without a plate, a name that is not whole, or a name that came before."""
    names = [str(found.name).casefold() for found in detections if is_legible(found)]
    repeats = sum(bool(get_close_matches(name, names[:at], cutoff=_SAME_NAME)) for at, name in enumerate(names))
    masked = sum(found.state == "masked" for found in detections)
    covered, distinct = len(detections) - len(names) - masked, len(names) - repeats
    fights, faults = len(detections) + unseen_fights, unseen_fights + covered + repeats
    of_all = f"of {fights} fight{'' if fights == 1 else 's'}"

    if faults * _FIGHTS_FOR_A_FAULT > fights:
        _, verdict, reason = max(
            (repeats, Verdict.SAME_NAME, f"An earlier name comes again in {repeats} {of_all}, as a widget's would."),
            (unseen_fights, Verdict.NO_PLATES, f"No plate was found for {unseen_fights} {of_all} on the clock."),
            (covered, Verdict.NAME_COVERED, f"The name is cut off or unreadable in {covered} {of_all}."),
        )
        return Judgement(verdict, reason, is_sure=faults > 1)
    if masked > max(distinct, 1):
        reason = f"Streamer mode hides the name in {masked} {of_all}."
        return Judgement(Verdict.NAME_COVERED, reason, is_sure=masked >= _ENOUGH_NAMES)
    if distinct >= _FEWEST_NAMES:
        reason = f"Whole and different names in {distinct} {of_all}."
        return Judgement(Verdict.READS_WELL, reason, is_sure=distinct >= _ENOUGH_NAMES)
    if fights or saw_clock:
        return Judgement(Verdict.TOO_FEW_FIGHTS, "The game shows, but the sample has too few names to judge by.")
    return Judgement(Verdict.NO_GAME, "The sample shows no plate, and no fight on the game's clock.")
