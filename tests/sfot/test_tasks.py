import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sfot.errors import SfotError
from sfot.records import Task, to_line
from sfot.tasks import parse_tasks, read_tasks

GOOD = '{"id": "a", "source": "1"}'


def test_a_task_survives_its_line():
    task = Task(id="a", source="1", start=5, end=6.5, profile={"x": 1}, recorded_at="2026-03-01T18:00:00Z")

    assert parse_tasks(["\n", to_line(task), "\n"]) == [task]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "tasks").write_bytes(f'{GOOD}\r\n{{"id": "b", "source": "café.mp4"}}\r\n'.encode(encoding))

    assert [task.source for task in read_tasks(str(tmp_path / "tasks"))] == ["1", "café.mp4"]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("{", "not JSON"),
        pytest.param("[" * 100_000, "not JSON", id="deep nesting"),
        ("[]", "not a JSON object"),
        ('{"id": "b"}', "'source' is missing"),
        ('{"id": "b", "source": "1", "strat": 5}', "unknown field 'strat'"),
        ('{"id": "b", "source": "1", "start": "5"}', "'start' must be a number"),
        ('{"id": "b", "source": "1", "end": NaN}', "'end' must be from 0"),
        (GOOD, "the id 'a' is used twice"),
    ],
)
def test_a_bad_line_is_named(line, problem):
    with pytest.raises(SfotError, match=f"line 2 of the task list: {problem}"):
        parse_tasks([GOOD, line])


def test_a_huge_list_is_refused(tmp_path):
    with (tmp_path / "tasks").open("wb") as sparse:
        sparse.truncate(10**10)

    with pytest.raises(SfotError, match="over the limit of 16,000,000 bytes"):
        read_tasks(str(tmp_path / "tasks"))


values = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3) | st.just({})
objects = st.dictionaries(st.sampled_from(["id", "source", "start", "end", "profile", "recorded_at"]), values)


@given(st.text(max_size=20) | objects.map(lambda more: json.dumps(json.loads(GOOD) | more)))
def test_any_line_gives_a_sound_task_or_a_clear_error(content):
    with contextlib.suppress(SfotError):
        assert all(isinstance(task.id, str) and task.start >= 0 for task in parse_tasks([content]))
