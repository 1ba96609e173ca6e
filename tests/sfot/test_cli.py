"""Every failure is one line and a documented exit status."""

# ruff: noqa: F811

import socket
from pathlib import Path

import pytest

from sfot.errors import ExitStatus
from tests.support.media import clip
from tests.support.worker import sfot  # noqa: F401


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("not a video")
    Path("video.mp4").write_bytes(clip("mp4", 30))


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("", ExitStatus.USAGE, "required: COMMAND"),
        ("scan", ExitStatus.USAGE, "invalid choice"),
        ("run", ExitStatus.USAGE, "either a SOURCE or --chunks"),
        ("run video.mp4 --chunks -", ExitStatus.USAGE, "either a SOURCE or --chunks"),
        ("run missing.mp4", ExitStatus.USAGE, "no such file"),
        ("probe missing.m3u8", ExitStatus.USAGE, "no such file"),
        ("run notes.txt", ExitStatus.PERMANENT, "notes.txt is not a video"),
        ("probe notes.txt", ExitStatus.PERMANENT, "notes.txt is not a video"),
        ("run video.mp4 --start 20 --end 10", ExitStatus.USAGE, "the end (10 s) must come after the start (20 s)"),
        ("run video.mp4 --start 1h", ExitStatus.USAGE, "past the video's end (30 s)"),
        ("run video.mp4 --start soon", ExitStatus.USAGE, "'soon' is not a time"),
        ("run video.mp4 --cadence 0", ExitStatus.USAGE, "--cadence: Input should be greater than or equal to 0.1"),
        ("run video.mp4 --config missing.env", ExitStatus.USAGE, "Cannot read missing.env"),
        ("run video.mp4 --profile notes.txt", ExitStatus.USAGE, "is not JSON"),
        ("run video.mp4 --output video.mp4", ExitStatus.USAGE, "would overwrite"),
        ("run video.mp4 --output notes.txt/out", ExitStatus.USAGE, "cannot write to"),
        ("run --chunks missing", ExitStatus.USAGE, "Cannot read missing"),
        ("run --chunks notes.txt", ExitStatus.USAGE, "line 1 of the task list"),
        ("run --chunks - --shard 3/3", ExitStatus.USAGE, "is not I/N"),
        ("run --chunks - --start 5", ExitStatus.USAGE, "each task has its own"),
        ("run twitch.tv/someone", ExitStatus.USAGE, "is not a Twitch VOD"),
    ],
)
def test_bad_input(sfot, command, status, words):
    outcome = sfot(*command.split())

    assert outcome.status == status
    assert words in outcome.error["message"]
    assert sorted(path.name for path in Path().iterdir()) == ["notes.txt", "video.mp4"]


@pytest.mark.parametrize("command", ["run", "probe"])
@pytest.mark.parametrize(("path", "shown"), [("/a.m3u8?token=secret", "/a.m3u8"), ("/token/secret/a.m3u8", "/")])
def test_an_unreachable_url_is_transient_and_named_without_its_secret(sfot, command, path, shown):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        outcome = sfot(command, f"http://127.0.0.1:{unanswered.getsockname()[1]}{path}")

    assert (outcome.status, outcome.error["kind"]) == (ExitStatus.TRANSIENT, "network")
    assert outcome.error["message"].endswith(f"{shown}: Connection refused")


@pytest.mark.parametrize("work", ["video.mp4", "--chunks=/dev/null"], ids=["a scan", "an empty list"])
def test_a_missing_tesseract_is_a_missing_dependency(sfot, tmp_path, work):
    outcome = sfot("run", work, "--ocr-engine", "tesseract", PATH=str(tmp_path))

    assert outcome.status == ExitStatus.MISSING_DEPENDENCY
    assert "tesseract" in outcome.error["message"].lower()


def test_asking_for_a_gpu_that_is_not_there(sfot, monkeypatch):
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    outcome = sfot("run", "video.mp4", SFOT_GPU="true")

    assert outcome.status == ExitStatus.MISSING_DEPENDENCY
    assert "CUDA" in outcome.error["message"]


def test_a_bug_is_one_line_unless_its_traceback_is_asked_for(sfot, monkeypatch):
    monkeypatch.setattr("sfot.media.sources.parse_source", lambda _: 1 / 0)
    outcome = sfot("probe", "video.mp4")

    assert (outcome.status, outcome.error["kind"]) == (ExitStatus.INTERNAL, "internal")
    assert "ZeroDivisionError" in sfot("probe", "video.mp4", "--log-level", "debug").logs[0]["traceback"]


def test_probe(sfot):
    (line,) = sfot("probe", "video.mp4").lines

    assert line.items() >= {"type": "video", "platform": "file", "duration": 30, "finished": True}.items()


def test_the_manual_lists_every_exit_status():
    manual = (Path(__file__).parents[2] / "docs/reference/worker.md").read_text()

    assert [status for status in ExitStatus if f"| {status.value} |" not in manual] == []
