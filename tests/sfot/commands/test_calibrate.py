# ruff: noqa: F811 (`sfot` is a fixture)
import json

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageFont

from sfot.errors import ExitStatus
from sfot.vision.typeface import find_font
from tests.support.screens import NAME_CENTRE, SIZE, board, covered, screen
from tests.support.worker import sfot  # noqa: F401


def write_video(path, screens):
    """Each screen shows for 6 s, after 8 s of gameplay."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 1, {"preset": "ultrafast", "x264-params": "keyint=2:scenecut=0:qp=24"})
        stream.width, stream.height = SIZE
        for rgb in [each for shown in screens for each in [board()] * 8 + [shown] * 6]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode(None))
    return str(path)


def inset(rgb):
    """The game at 70% in the top left corner."""
    frame = np.zeros_like(rgb)
    small = cv2.resize(rgb, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA)
    frame[: small.shape[0], : small.shape[1]] = small
    return frame


def emblem_x(name):
    return round(NAME_CENTRE[0] - ImageFont.truetype(find_font(None), 210).getlength(name) / 20 - 39)


def patched(name):
    """With an emblem like none the gate knows."""
    rgb, x, y = screen(name).copy(), emblem_x(name), NAME_CENTRE[1]
    cv2.circle(rgb, (x, y), 33, (20, 190, 60), -1)
    cv2.putText(rgb, "W", (x - 16, y + 13), cv2.FONT_HERSHEY_SIMPLEX, 1.3, (250, 250, 250), 3)
    return rgb


def test_finds_a_plate_elsewhere_and_proposes_a_profile_that_works(sfot, tmp_path):
    video, out = write_video(tmp_path / "v.mp4", [inset(screen("Marlowe")), inset(screen("Kai"))]), tmp_path / "out"
    assert sfot("run", video).names == []
    (line,) = sfot("calibrate", video, "--out", str(out)).lines
    assert [plate["name"] for plate in line["plates"]] == ["Marlowe", "Kai"]
    assert line["profile"] == json.loads((out / "profile.json").read_text())
    assert line["profile"]["scale"] == pytest.approx(0.7, abs=0.05)
    assert Image.open(line["contact_sheet"]).width > 500
    assert sfot("run", video, "--profile", str(out / "profile.json")).names == ["Marlowe", "Kai"]


def test_proposes_the_covered_edge_and_cuts_emblems(sfot, tmp_path):
    screens = [covered(screen("Grandmother"), 680), covered(screen("Wolfgang_99", "legend"), 680)]
    (line,) = sfot("calibrate", write_video(tmp_path / "v.mp4", screens), "--out", str(tmp_path), "--cut-emblems").lines
    assert line["profile"]["covered_from"] == pytest.approx(680 / SIZE[0], abs=0.004)
    assert line["profile"]["emblems"] == str(tmp_path / "emblems")
    assert {path.name for path in (tmp_path / "emblems").iterdir()} == {"gold.png", "legend.png"}


def test_a_marked_emblem_is_the_way_out_after_a_patch(sfot, tmp_path):
    video = write_video(tmp_path / "v.mp4", [patched("Marlowe"), patched("Kai")])
    assert sfot("run", video).names == []
    mark = f"diamond,0:10,{emblem_x('Marlowe') / SIZE[0]},0.785"
    assert sfot("calibrate", video, "--out", str(tmp_path), "--emblem", mark).status == 0
    found = sfot("run", video, "--profile", str(tmp_path / "profile.json")).of_type("detection")
    assert [(each["name"], each["rank"]) for each in found] == [("Marlowe", "diamond"), ("Kai", "diamond")]


@pytest.mark.parametrize(
    "screens",
    [
        lambda: [covered(screen("Kai"), 430)] * 2,
        lambda: [covered(screen("Kai"), 430)],
        lambda: [inset(screen("Marlowe")), inset(screen("MarIowe"))],
    ],
    ids=["twice", "once", "misread"],
)
def test_the_streamers_own_plate_alone_gives_no_profile(sfot, tmp_path, screens):
    video = write_video(tmp_path / "v.mp4", screens())
    outcome = sfot("calibrate", video, "--out", str(tmp_path / "out"))
    assert (outcome.status, outcome.lines[0]["profile"], outcome.lines[0]["plates"]) == (0, None, [])
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["contact-sheet.png"]


def test_a_damaged_file_is_not_worth_trying_again(sfot, tmp_path):
    video = tmp_path / "v.mkv"
    write_video(video, [board()] * 2)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 4])
    outcome = sfot("calibrate", video, "--out", tmp_path / "out")
    assert (outcome.status, outcome.logs[-1]["kind"]) == (ExitStatus.PERMANENT, "decode")


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--start", "9", "--end", "3"], "must come after"),
        (["--start", "1h"], "past the video's end"),
        (["--emblem", "gold,10"], "is not like"),
        (["--emblem", "gold,1h,0.5,0.5"], "no frame at 3600 s"),
    ],
    ids=["backwards", "late start", "short mark", "late mark"],
)
def test_refuses_in_one_line_and_writes_nothing(sfot, tmp_path, flags, complaint):
    outcome = sfot("calibrate", write_video(tmp_path / "v.mp4", [board()]), "--out", str(tmp_path / "out"), *flags)
    assert outcome.status == ExitStatus.USAGE
    assert complaint in outcome.error["message"]
    assert not (tmp_path / "out").exists()
