"""Plays whole runs for a reel, and shows their clock, pieced together anew for each shot."""

import random
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from bazaarghost_dagster.demo.clock import ClockFace
from bazaarghost_dagster.demo.runs import Fight, Scene, face_at
from sfot.vision.picture import Pixels
from training.clock_faces import ClockFaces

CORNER = (120, 280)  # of the clock in a 720p frame
HIDDEN_SHARE, WINS_SHARE = 0.05, 0.6


class Runs:
    def __init__(self, footage: Path, matchups: int, spacing: int, rng: random.Random, seconds: float | None) -> None:
        self._faces, self._rng = ClockFaces(footage), rng
        self._shown: tuple[Pixels, ClockFace | None, Pixels] | None = None
        self.scenes: list[Scene] = []
        fight = Fight(3, 2, "streamer")
        for number in range(matchups):
            fight = fight.following("streamer" if rng.random() < WINS_SHARE else "ghost")
            start = number * spacing + rng.uniform(15, spacing - 90)
            self.scenes.append(Scene(start, None, "", fight._replace(seconds=seconds or rng.uniform(8, 45))))

    def shot(self, board: Pixels, roll: tuple[int, int], second: int) -> Pixels:
        """`board` is a still that was rolled by `roll`. Its own clock is wiped out."""
        face = face_at(self.scenes, second)
        if not self._shown or self._shown[0] is not board or self._shown[1] != face:
            still = np.roll(board, np.negative(roll), (0, 1))
            still[250:500, 60:300] = cv2.blur(still[250:500, 60:300], (81, 81))
            picture = Image.fromarray(np.roll(still, roll, (0, 1)))
            if face and self._rng.random() > HIDDEN_SHARE:
                clock = self._faces.draw(face, self._rng) * [*[self._rng.choice([1, 1, 0.8, 0.45])] * 3, 1]
                layer = Image.fromarray(clock.astype(np.uint8)).reduce(2)
                picture.paste(layer, CORNER, layer)
            self._shown = board, face, np.array(picture)
        return self._shown[2]
