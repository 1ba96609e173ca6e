from functools import cache

import cv2
import numpy as np
import onnxruntime
import pytest
from PIL import Image, ImageDraw, ImageFont

from bazaarghost_dagster.demo.drawing import name_width
from sfot.errors import ErrorKind, SfotError
from sfot.profiles import Profile
from sfot.settings import NAME_CHARACTERS, Settings
from sfot.vision.gate import Gate
from sfot.vision.reader import NameReader
from tests.support.screens import NAME_CENTRE, SIZE, covered, picture, screen

GATE = Gate()
reader = cache(lambda **changes: NameReader(Settings(**changes)))


def read(rgb, covered_from=None, **changes):
    frame = picture(rgb)
    return reader(**changes).read(frame, GATE.find(frame, Profile(), 0.5).place, covered_from)


def after(prefix, name):
    """The x at which `prefix` ends on the plate of `name`."""
    return round(NAME_CENTRE[0] + name_width(prefix) - name_width(name) / 2)


@pytest.mark.parametrize("engine", ["ppocr", "tesseract"])
@pytest.mark.parametrize("name", ["Il1lI", "O0o0O", "corn_comb", "xX.sS-vV_", "Jo", "WOLFGANGMOMMY", "fluffy2000."])
def test_reads_what_ocr_alone_confuses(name, engine):
    reading = read(screen(name), ocr_engine=engine)
    assert (reading.name, reading.state) == (name, "complete")


def test_asterisks_are_a_masked_name():
    reading = read(screen(None))
    assert (reading.name, reading.state) == (None, "masked")


@pytest.mark.parametrize("colour", [(70, 110, 150), (240, 230, 220), (10, 10, 14)], ids=["blue", "light", "dark"])
def test_gives_only_the_whole_letters_left_of_a_webcam(colour):
    reading = read(covered(screen("Grandmother"), after("Grand", "Grandmother") + 13, colour))
    assert (reading.name, reading.state) == ("Grand", "partial")


@pytest.mark.parametrize("shown", [5, 7, 9, 11, 13])
@pytest.mark.parametrize("name", ["Grandhall", "Grandbell", "Grandmas"])
def test_never_takes_part_of_a_letter_for_another(name, shown):
    reading = read(covered(screen(name), after("Grand", name) + shown))
    assert reading.name in ("Grand", name[:6])


def test_a_profile_can_name_a_cover_that_looks_like_the_plate():
    edge = after("Grand", "Grandmother") + 3
    rgb = screen("Grandmother").copy()
    rgb[360:394, edge:] = (42, 20, 12)
    reading = read(rgb, covered_from=edge / SIZE[0])
    assert (reading.name, reading.state) == ("Grand", "partial")


def test_a_name_that_ends_before_the_profiles_cover_is_complete():
    assert read(screen("Kai"), covered_from=0.85).state == "complete"


def with_chat(name, x):
    image = Image.fromarray(screen(name))
    for y in range(330, 420, 15):
        ImageDraw.Draw(image).text((x, y), "hello there", font=ImageFont.load_default(13), stroke_width=0.3)
    return np.array(image)


def test_chat_beside_the_name_is_not_part_of_it():
    assert read(with_chat("Marlowe", after("Marlowe", "Marlowe") + 8)).name == "Marlowe"


@pytest.mark.parametrize("prefix", ["", "Gra", "Grandmot"])
def test_chat_over_the_name_never_gives_a_sure_wrong_name(prefix):
    reading = read(with_chat("Grandmother", after(prefix, "Grandmother")))
    assert "Grandmother".startswith(reading.name or "") or reading.confidence < 0.5


def test_a_smeared_name_is_not_sure():
    rgb = screen("Marlowe").copy()
    rgb[362:392, 598:700] = cv2.GaussianBlur(rgb[362:392, 598:700], (0, 0), 4)
    assert read(rgb).confidence < 0.5


def test_another_script_is_not_forced_into_a_sure_name():
    assert read(screen("Жужжащий")).confidence < 0.5


def test_the_character_set_can_be_widened():
    assert read(screen("José"), charset=NAME_CHARACTERS + "é").name == "José"


def test_says_that_tesseract_is_missing_only_if_it_is_chosen(monkeypatch):
    monkeypatch.setenv("PATH", "")
    NameReader(Settings())
    with pytest.raises(SfotError, match="Tesseract is not installed") as raised:
        NameReader(Settings(ocr_engine="tesseract"))
    assert raised.value.kind is ErrorKind.DEPENDENCY


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="CUDA is here")
def test_says_that_there_is_no_gpu():
    with pytest.raises(SfotError, match="no CUDA provider") as raised:
        NameReader(Settings(gpu=True))
    assert raised.value.kind is ErrorKind.DEPENDENCY


def test_says_that_the_font_is_missing(monkeypatch):
    monkeypatch.setattr("sfot.vision.typeface.FOLDERS", ())
    with pytest.raises(SfotError, match="fonts-noto-core"):
        NameReader(Settings())
