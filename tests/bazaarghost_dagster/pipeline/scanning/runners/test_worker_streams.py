import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bazaarghost_dagster.base.worker import WorkerLog
from bazaarghost_dagster.pipeline.scanning.runners import worker_streams
from bazaarghost_dagster.pipeline.scanning.runners.worker_streams import supervise, whole_lines
from sfot.records import Progress, Task, to_line
from tests.support.runners import outcomes, results

TASKS = [Task(id="first", source="1"), Task(id="second", source="2")]
PROGRESS = to_line(Progress(chunk="first", position=0, percent=0, load=0, rss_mb=1)).encode()


def follow(output=b"", log=b"", status=0):
    def scan(read):
        read([], whole_lines([log]))
        read(whole_lines([output]), [])
        return status

    return list(supervise(TASKS, scan, lambda: None, threading.Event()))


@given(st.lists(st.text("aé{ ").filter(str.strip)), st.integers(1, 9))
def test_lines_are_whole_however_they_were_cut(lines, size):
    content = "\n".join(lines).encode()

    assert list(whole_lines(content[at : at + size] for at in range(0, len(content), size))) == lines


@pytest.mark.parametrize(
    ("status", "kind", "message"),
    [
        (0, "internal", "The worker exited with status 0: Boom"),
        (2, "dependency", "The worker cannot start: Boom"),
        (5, "dependency", "The worker cannot start: Boom"),
        (-11, "internal", "The worker was ended by signal 11: Boom"),
        (139, "internal", "The worker was ended by signal 11: Boom"),
    ],
    ids=["no results", "usage", "missing dependency", "signal to a process", "signal to a container"],
)
def test_an_early_exit_fails_the_chunk_in_hand_with_the_last_error(status, kind, message):
    events = follow(log=b"Boom\n", status=status)

    assert outcomes(events) == {"first": kind, "second": "stopped"}
    assert results(events)["first"].error.message == message


def test_an_error_that_the_worker_outlived_is_not_blamed():
    assert results(follow(PROGRESS, b"Boom\n", -9))["first"].error.message == "The worker was ended by signal 9."


@pytest.mark.parametrize("line", [b"\xff{", PROGRESS.replace(b"first", b"other")], ids=["garbage", "foreign chunk"])
def test_a_stray_line_is_logged_and_ignored(line):
    warning, *rest = follow(line)

    assert isinstance(warning, WorkerLog)
    assert warning.message.startswith("Ignored a line")
    assert len(rest) == len(TASKS)


def test_a_silent_worker_is_stopped(monkeypatch):
    monkeypatch.setattr(worker_streams, "SILENCE_SECONDS", 0)
    stopped = threading.Event()

    events = list(supervise(TASKS, lambda _: stopped.wait(), stopped.set, threading.Event()))

    assert stopped.is_set()
    assert outcomes(events) == {"first": "internal", "second": "stopped"}
    assert "got no further" in results(events)["first"].error.message
