"""The typeface check against letters that are spaced as the game spaces them, and otherwise."""

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from sfot.profiles import Profile
from sfot.settings import NAME_CHARACTERS, Settings
from sfot.vision.alignment import NameImage, align
from sfot.vision.bounds import BoundsFinder
from sfot.vision.fit import fit_without_ocr, typical_misfit
from sfot.vision.gate import Gate
from sfot.vision.geometry import TRACKING
from sfot.vision.glyphs import ZOOM, Alphabet
from sfot.vision.lattice import place_letters
from sfot.vision.picture import Picture
from sfot.vision.reader import NameReader
from sfot.vision.stills import load_picture
from sfot.vision.typeface import find_font
from tests.support.screens import NAME_CENTRE, SIZE, board, picture, screen

GATE, BOUNDS, ALPHABET = Gate(), BoundsFinder(), Alphabet(find_font(None), NAME_CHARACTERS)


def located(frame, profile):
    return frame, GATE.find(frame, profile, profile.plate_threshold).place


def name_image(frame, place):
    return NameImage(frame, place, BOUNDS.find(frame, place, None))


def extra_spacing(image, name):
    """Units by which the letters stand further apart than the check expects."""
    letters = ALPHABET.spell(name)
    line, look = align(image, ALPHABET, letters)
    glyphs = ALPHABET.glyphs(look)
    return np.mean(np.diff(place_letters(glyphs, line, letters)) - glyphs.advances[letters[:-1]]) / ZOOM


@pytest.mark.parametrize("tracking", [-0.8, -0.4, 0, 0.4])
@pytest.mark.parametrize("name", ["Liftaris", "Willow_Illi01", "HIRNHAMMER"])
def test_a_name_fits_at_any_spacing(name, tracking):
    letters = fit_without_ocr(name_image(*located(picture(screen(name, tracking=tracking)), Profile())), ALPHABET, name)
    assert "".join(letter.character for letter in letters) == name
    assert typical_misfit(letters) < 0.02


@pytest.mark.parametrize("tracking", [-0.8, -0.4, 0, 0.4])
def test_spacing_is_not_taken_for_the_width_of_the_letters(tracking):
    image = name_image(*located(picture(screen("Grandmother", tracking=tracking)), Profile()))
    assert extra_spacing(image, "Grandmother") == pytest.approx(tracking + 0.4, abs=0.2)


def test_our_drawn_letters_lie_on_the_real_ones(footage):
    real = cv2.imread(str(footage / "plates" / "Liftaris.png"), cv2.IMREAD_GRAYSCALE)[14:42, 113:205]

    def likeness(tracking):
        drawn = cv2.cvtColor(screen("Liftaris", tracking=tracking), cv2.COLOR_RGB2GRAY)[355:400, 590:705]
        enlarged = (cv2.resize(each, None, fx=4, fy=4) for each in (drawn, real))  # to try quarters of a pixel
        return cv2.matchTemplate(*enlarged, cv2.TM_CCOEFF_NORMED).max()

    assert likeness(TRACKING) > 0.95
    assert likeness(TRACKING) > max(likeness(TRACKING - 0.2), likeness(TRACKING + 0.2))


def test_the_real_plate_reads_above_99_percent_in_one_frame(footage):
    crop = load_picture(footage / "plates" / "Liftaris.png")
    reading = NameReader(Settings()).read(*located(crop, Profile(region=(0, 0, 1, 1), scale=480 / crop.height)), None)
    assert (reading.name, reading.state) == ("Liftaris", "complete")
    assert reading.confidence > 0.99


def broadcast(rgb, height):
    """As a keyframe of a rendition shows it."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = SIZE[0] * height // SIZE[1] // 2 * 2, height, "yuv420p"
    encoder.options = {"preset": "superfast", "qp": "32"}
    packets = encoder.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")) + encoder.encode(None)
    decoder = av.CodecContext.create("h264", "r")
    (frame,) = (frame for packet in [*packets, None] for frame in decoder.decode(packet))
    return Picture.from_frame(frame)


@pytest.mark.parametrize("height", [360, 480])
def test_the_real_plate_reads_as_surely_as_a_drawn_one_in_video(footage, height):
    crop, scene = Image.open(footage / "plates" / "Liftaris.png"), Image.fromarray(board())
    scene.paste(crop, (NAME_CENTRE[0] - crop.width // 2, NAME_CENTRE[1] - crop.height // 2))
    reader = NameReader(Settings())
    real, drawn = (
        reader.read(*located(broadcast(rgb, height), Profile()), None) for rgb in (np.array(scene), screen("Liftaris"))
    )
    assert real.name == drawn.name == "Liftaris"
    assert real.confidence > max(0.99, drawn.confidence - 0.005)
