import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from sfot.errors import ErrorKind, SfotError
from sfot.settings import NAME_CHARACTERS
from sfot.vision.ocr.ppocr import PpOcr
from sfot.vision.ocr.tesseract import Tesseract
from sfot.vision.typeface import find_font


@pytest.fixture(params=["ppocr", "tesseract"])
def engine(request):
    if request.param == "ppocr":
        return lambda charset: PpOcr(charset, threads=1, gpu=False)
    return lambda charset: Tesseract(charset, psm=7)


def line(text):
    image = Image.new("L", (200, 48), 20)
    ImageDraw.Draw(image).text((8, 34), text, 235, ImageFont.truetype(find_font(None), 33), "ls")
    return np.array(image)


def test_reads_a_line(engine):
    assert engine(NAME_CHARACTERS).read(line("Marlowe42")).text == "Marlowe42"


def test_keeps_to_the_character_set(engine):
    text = engine("0123456789'\"").read(line("Mar 42")).text
    assert text.endswith("42")
    assert set(text) <= set("0123456789'\"")


def test_a_failure_of_tesseract_is_an_ocr_error(monkeypatch, tmp_path):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    with pytest.raises(SfotError, match="Tesseract failed") as raised:
        Tesseract(NAME_CHARACTERS, psm=7).read(line("Kai"))
    assert raised.value.kind is ErrorKind.OCR
