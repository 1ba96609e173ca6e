"""Reads a still image, which may be a whole frame or a crop of a plate at any size."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from sfot.errors import ErrorKind, SfotError
from sfot.profiles import Profile
from sfot.records import Detection
from sfot.settings import Settings
from sfot.vision.gate import Gate, Plate
from sfot.vision.geometry import FRAME_HEIGHT
from sfot.vision.inference import Weights
from sfot.vision.picture import Picture
from sfot.vision.reader import NameReader
from sfot.vision.verdict import Ballot, View

MAX_PIXELS = 40_000_000
MAX_ASPECT = 40
MIN_UNIT = 0.25  # pixels; nothing can be told from less
# The heights, in units, that a crop is tried as. All are well short of a frame's, so that the streamer's own plate
# in a whole frame is never taken for a crop.
CROP_HEIGHTS = (44, 56, 72, 96, 128, 170, 225)
TALLEST_CROP = 300


class StillReader:
    def __init__(self, settings: Settings, profile: Profile) -> None:
        weights = Weights(settings.weights)
        self._reader, self._gate = NameReader(settings, weights), Gate(weights)
        self._profile, self._evidence = profile.at(None), settings.evidence

    def read(self, picture: Picture) -> Detection | None:
        """A still has no time, so the detection's is 0."""
        plate, covered_from = self.locate(picture)
        if plate is None:
            return None
        ballot = Ballot(self._reader, covered_from)
        ballot.add(View(picture, plate))
        matchup = ballot.close(0, evidence=self._evidence)
        return matchup.detection if matchup else None

    def locate(self, picture: Picture) -> tuple[Plate | None, float | None]:
        """The plate, and the profile's `covered_from` if the picture is a whole frame."""
        if plate := self._find(picture, self._profile):
            return plate, self._profile.covered_from
        return self._find_in_crop(picture), None

    def _find(self, picture: Picture, profile: Profile) -> Plate | None:
        if picture.height / FRAME_HEIGHT * profile.scale < MIN_UNIT:
            return None
        return self._gate.find(picture, profile, profile.plate_threshold)

    def _find_in_crop(self, picture: Picture) -> Plate | None:
        profiles = (
            replace(self._profile, region=(0, 0, 1, 1), moved=None, scale=FRAME_HEIGHT / tall) for tall in CROP_HEIGHTS
        )
        found = (self._find(picture, profile) for profile in profiles)
        plates = [plate for plate in found if plate and picture.height / plate.place.unit <= TALLEST_CROP]
        return max(plates, key=lambda plate: plate.score, default=None)


def _as_rgb(image: Image.Image) -> Image.Image:
    """Pillow would clip 16-bit grey to white, though it scales 16-bit colour."""
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image.convert("RGB")


def load_picture(path: Path) -> Picture:
    too_large = SfotError(
        ErrorKind.USAGE,
        f"{path} is past the limits: {MAX_PIXELS // 10**6} megapixels, {MAX_ASPECT} times as wide as tall",
    )
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            ImageOps.exif_transpose(image, in_place=True)
            if image.width > MAX_ASPECT * image.height:
                raise too_large
            return Picture.from_rgb(np.array(_as_rgb(image)))
    except Image.DecompressionBombError:
        raise too_large from None
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise SfotError(ErrorKind.USAGE, f"cannot read {path}: {error.strerror}") from None
    except UnidentifiedImageError:
        raise SfotError(ErrorKind.DECODE, f"{path} is not an image") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise SfotError(ErrorKind.DECODE, f"{path} is a damaged image: {error}") from None
