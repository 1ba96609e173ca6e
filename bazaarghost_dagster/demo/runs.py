"""What a drawn video shows at each moment of its runs."""

from collections.abc import Sequence
from typing import NamedTuple

from bazaarghost_dagster.demo.cards import Row
from bazaarghost_dagster.demo.clock import ClockFace
from sfot.game import FIGHT_HOUR, FULL_PRESTIGE, MOST_WINS
from sfot.records import Winner

SCREEN_SECONDS = 5.5
RESULT_SECONDS, DAY_CARD_SECONDS, MENU_SECONDS = 4, 6, 20


class Fight(NamedTuple):
    """With no `winner`, the video is cut from the middle of the fight to whatever comes next."""

    day: int
    wins: int
    winner: Winner | None
    prestige: int = FULL_PRESTIGE
    seconds: float = 12
    boards: tuple[Row, Row] | None = None  # the ghost's and the streamer's

    @property
    def ends_the_run(self) -> bool:
        return self.wins + 1 == MOST_WINS if self.winner == "streamer" else self.prestige == 1

    def following(self, winner: Winner | None) -> "Fight":
        """The next day's, or a new run's first. Whoever runs out of prestige for the first time is given one more."""
        if self.ends_the_run:
            return Fight(1, 0, winner)
        if self.winner == "streamer":
            return Fight(self.day + 1, self.wins + 1, winner, self.prestige)
        return Fight(self.day + 1, self.wins, winner, max(1, self.prestige - self.day))

    def face(self, hour: int) -> ClockFace:
        return ClockFace(self.day, hour, self.wins, self.prestige / FULL_PRESTIGE)


class Scene(NamedTuple):
    """A matchup screen that fades in from `time`. A name of None is masked. The clock ignores one without a `fight`."""

    time: float
    name: str | None
    rank: str
    fight: Fight | None = None

    @property
    def decided(self) -> float:
        return self.time + SCREEN_SECONDS + (self.fight.seconds if self.fight else 0)


def boards_at(scenes: Sequence[Scene], time: float) -> tuple[Row, Row] | None:
    """They show from behind the matchup screen until the result has been seen."""
    for scene in scenes:
        if scene.fight and scene.time <= time < scene.decided + (RESULT_SECONDS if scene.fight.winner else 0):
            return scene.fight.boards
    return None


def face_at(scenes: Sequence[Scene], time: float) -> ClockFace | None:
    """The clock on the board. The hours of a day share evenly the time between two fights."""
    past = next((scene for scene in reversed(scenes) if scene.fight and scene.time <= time), None)
    coming = next((scene for scene in scenes if scene.fight and scene.time > time), None)
    dawn = 0.0
    if past and (fight := past.fight):
        if time < past.decided:
            return fight.face(FIGHT_HOUR)
        dawn = past.decided
        if fight.winner:
            if time < dawn + RESULT_SECONDS:
                lost = fight._replace(prestige=max(0, fight.prestige - fight.day))
                return (lost if fight.winner == "ghost" else fight._replace(wins=fight.wins + 1)).face(FIGHT_HOUR)
            dawn += RESULT_SECONDS + (MENU_SECONDS if fight.ends_the_run else DAY_CARD_SECONDS)
        if not coming:
            return fight.following(None).face(0) if fight.winner and time >= dawn else None
    if not coming or not coming.fight or time < dawn:
        return None
    return coming.fight.face(int(FIGHT_HOUR * (time - dawn) / (coming.time - dawn)))
