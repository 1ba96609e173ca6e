"""The networks were shown none of these stills' clocks."""

import csv
import io
from dataclasses import astuple

import numpy as np
import pytest
from PIL import Image

from bazaarghost_dagster.demo.clock import ClockFace, with_clock
from bazaarghost_dagster.demo.drawing import draw_gameplay
from sfot.vision.clock import ClockReader
from sfot.vision.picture import Picture
from tests.support.worker import sfot  # noqa: F401

# ruff: noqa: F811

READER = ClockReader()


def as_jpeg(image, height):
    content = io.BytesIO()
    image.resize((image.width * height // image.height, height), Image.LANCZOS).save(content, "JPEG", quality=60)
    return Image.open(content)


def inset(image):
    desktop = Image.new("RGB", (1600, 900), "steelblue")
    desktop.paste(image.resize((image.width * 3 // 5, image.height * 3 // 5), Image.LANCZOS), (700, 60))
    return desktop


def covering(box):
    def cover(image):
        image.paste(image.crop((500, 400, 500 + box[2] - box[0], 400 + box[3] - box[1])), box)
        return image

    return cover


LEGIBLE = {
    "as it is": lambda image: image,
    "360p": lambda image: as_jpeg(image, 360),
    "inset": inset,
    "cropped": lambda image: image.crop((80, 250, 300, 500)),
    "dimmed": lambda image: image.point(lambda level: level * 0.5),
    "stretched": lambda image: image.resize((image.width, 800)),
}
SPOILT = {
    "160p": lambda image: as_jpeg(image, 160),
    "cut through the boxes": lambda image: image.crop((0, 310, 600, 720)),
    "the boxes covered": covering((100, 270, 300, 322)),
    "the day covered": covering((160, 318, 230, 362)),
    "the right half covered": covering((194, 260, 400, 500)),
}


def readings(footage, change):
    with (footage / "clocks.tsv").open() as labels:
        for row in csv.DictReader(labels, delimiter="\t"):
            picture = Picture.from_rgb(np.array(change(Image.open(footage / row["file"]).convert("RGB"))))
            clock = READER.read_still(picture)
            yield (
                row["file"],
                astuple(clock)[:3] if clock else (None,) * 3,
                tuple(int(row[key]) for key in ("day", "hour", "wins")),
            )


@pytest.mark.parametrize("change", LEGIBLE.values(), ids=LEGIBLE)
def test_every_real_still_is_read(footage, change):
    assert [(file, read) for file, read, label in readings(footage, change) if read != label] == []


@pytest.mark.parametrize("change", SPOILT.values(), ids=SPOILT)
def test_what_cannot_be_seen_is_not_guessed(footage, change):
    pairs = [(file, *pair) for file, read, label in readings(footage, change) for pair in zip(read, label, strict=True)]
    assert [(file, value) for file, value, label in pairs if value not in (None, label)] == []


def test_real_pictures_without_a_clock_give_none(footage):
    assert {read for _, read, _ in readings(footage, lambda image: image.crop((300, 0, image.width, 720)))} == {
        (None,) * 3
    }
    assert READER.read_still(Picture.from_rgb(np.array(Image.open(footage / "gameplay/end-01.jpg")))) is None


def test_the_command_prints_one_line_or_nothing(sfot, tmp_path):
    board = draw_gameplay(1)
    Image.fromarray(with_clock(board, ClockFace(8, 4, 5))).save(tmp_path / "clock.png")
    Image.fromarray(board).save(tmp_path / "none.png")
    Image.new("RGB", (1, 1)).save(tmp_path / "dot.png")
    (tmp_path / "text.png").write_text("no picture")

    assert sfot("clock", tmp_path / "clock.png").lines == [{"type": "clock", "day": 8, "hour": 4, "wins": 5}]
    for name in ("none.png", "dot.png"):
        outcome = sfot("clock", tmp_path / name)
        assert (outcome.status, outcome.lines) == (0, [])
    assert "is not an image" in sfot("clock", tmp_path / "text.png").error["message"]
