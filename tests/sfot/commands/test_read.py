# ruff: noqa: F811 (`sfot` is a fixture)
import json

import pytest
from PIL import Image

from sfot.errors import ExitStatus
from tests.support.media import ffmpeg
from tests.support.screens import board, moved, screen
from tests.support.worker import sfot  # noqa: F401


def saved(rgb, path):
    Image.fromarray(rgb).save(path)
    return str(path)


def test_prints_a_detection_without_a_time(sfot, tmp_path):
    (line,) = sfot("read", saved(screen("Marlowe", "silver"), tmp_path / "frame.jpg")).lines
    assert line.items() >= {"type": "detection", "name": "Marlowe", "state": "complete", "rank": "silver"}.items()
    assert "time" not in line


def test_reads_a_png_of_sixteen_bit_grey(sfot, tmp_path):
    deep = ffmpeg(tmp_path, "-i", saved(screen("Marlowe"), tmp_path / "plain.png"), "-pix_fmt gray16be", "deep.png")
    assert sfot("read", str(deep)).names == ["Marlowe"]


def test_prints_nothing_without_a_plate(sfot, tmp_path):
    outcome = sfot("read", saved(board(), tmp_path / "frame.png"))
    assert (outcome.status, outcome.lines) == (0, [])


def test_follows_a_profile(sfot, tmp_path):
    image = saved(moved(screen("Kai"), 0, -250), tmp_path / "frame.png")
    (tmp_path / "p.json").write_text(json.dumps({"region": [0.5, 0, 1, 0.5]}))
    assert sfot("read", image).names == []
    assert sfot("read", image, "--profile", str(tmp_path / "p.json")).names == ["Kai"]


@pytest.mark.parametrize(
    ("make", "status", "complaint"),
    [
        (lambda path: None, ExitStatus.USAGE, "No such file"),
        (lambda path: path.mkdir(), ExitStatus.USAGE, "directory"),
        (lambda path: path.write_text("hello"), ExitStatus.PERMANENT, "not an image"),
        (lambda path: saved(board(), path) and path.write_bytes(path.read_bytes()[:900]), 3, "damaged"),
        (lambda path: Image.new("1", (8000, 6000)).save(path), ExitStatus.USAGE, "40 megapixels"),
    ],
    ids=["missing", "folder", "text", "cut short", "huge"],
)
def test_refuses_in_one_line(sfot, tmp_path, make, status, complaint):
    make(tmp_path / "frame.png")
    outcome = sfot("read", str(tmp_path / "frame.png"))
    assert (outcome.status, outcome.lines) == (status, [])
    assert complaint in outcome.error["message"]
