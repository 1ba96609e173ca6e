import shutil

import pytest

from sfot.errors import ErrorKind, SfotError
from sfot.profiles import Profile
from sfot.settings import Settings
from sfot.vision.inference import Weights
from sfot.vision.stills import StillReader
from sfot.weights import BUILT_IN, weights_digest
from tests.support.screens import picture, screen


def test_a_file_replaces_the_network_of_its_name(tmp_path):
    # The clock's finder has the shape of the scout, and finds no plates.
    shutil.copy(BUILT_IN / "clock-finder.onnx", tmp_path / "scout.onnx")

    def read(folder):
        return StillReader(Settings(weights=folder), Profile()).read(picture(screen("Ghost")))

    assert (read(None).name, read(tmp_path)) == ("Ghost", None)


def test_the_digest_follows_the_networks_alone(tmp_path):
    for name in ("here", "there", "other"):
        (tmp_path / name).mkdir()
        shutil.copy(
            BUILT_IN / ("clock-finder.onnx" if name == "other" else "scout.onnx"), tmp_path / name / "scout.onnx"
        )
    (tmp_path / "there/notes.txt").write_text("second try")
    (tmp_path / "there/._scout.onnx").write_text("from a Mac")

    assert weights_digest(tmp_path / "here") == Weights(tmp_path / "there").digest != weights_digest(tmp_path / "other")
    assert weights_digest(None) is None


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (None, "No such file or directory"),
        ({}, "holds none of bounds.onnx"),
        ({"judge (1).onnx": b""}, "is named as none of"),
        ({"judge.onnx": (BUILT_IN / "judge.onnx").read_bytes()[:5000]}, "judge.onnx is damaged"),
        ({"judge.onnx": (BUILT_IN / "scout.onnx").read_bytes()}, "is not that network"),
    ],
    ids=["no folder", "empty", "a wrong name", "cut short", "another network"],
)
def test_a_wrong_folder_is_one_line(tmp_path, capfd, files, cause):
    for name, content in (files or {}).items():
        (tmp_path / name).write_bytes(content)

    with pytest.raises(SfotError, match=f"^SFOT_WEIGHTS: [^\n]*{cause}[^\n]*$") as raised:
        Weights(tmp_path / "gone" if files is None else tmp_path)

    assert (raised.value.kind, capfd.readouterr().err) == (ErrorKind.DEPENDENCY, "")
