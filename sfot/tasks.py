"""Read the task list of `sfot run --chunks`."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple, get_args

from sfot.errors import ErrorKind, SfotError
from sfot.records import Skipping, Task
from sfot.text import read_lines
from sfot.times import LONGEST_VIDEO_SECONDS

MAX_LIST_BYTES = 16_000_000

_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "id": ((str,), "text"),
    "source": ((str,), "text"),
    "start": ((int, float), "a number"),
    "end": ((int, float, type(None)), "a number or null"),
    "profile": ((dict, type(None)), "an object or null"),
    "recorded_at": ((str, type(None)), "text or null"),
    "skipping": ((str, type(None)), "text or null"),
}


class Stop(NamedTuple):
    id: str


def read_tasks(name: str) -> list[Task]:
    """Read the whole list first, so that a malformed one is refused before any work is done."""
    return parse_tasks(read_lines(None if name == "-" else Path(name), MAX_LIST_BYTES))


def parse_tasks(lines: list[str]) -> list[Task]:
    tasks: dict[str, Task] = {}
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            task = _task(_json(line.lstrip("\ufeff")))
            if task.id in tasks:
                raise ValueError(f"the id {task.id!r} is used twice")
        except ValueError as error:
            raise SfotError(ErrorKind.USAGE, f"line {number} of the task list: {error}") from None
        tasks[task.id] = task
    return list(tasks.values())


def parse_order(line: bytes) -> Task | Stop:
    """One line for `--follow`. Raises `ValueError`."""
    match values := _json(line):
        case {"stop": str(task_id)} if len(values) == 1:
            return Stop(task_id)
    return _task(values)


def _json(line: str | bytes) -> Any:
    try:
        return json.loads(line)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        raise ValueError("not JSON") from None


def _task(values: Any) -> Task:
    if not isinstance(values, dict):
        raise ValueError("not a JSON object")
    if unknown := values.keys() - {field.name for field in fields(Task)}:
        raise ValueError(f"unknown field {min(unknown)!r}")
    for name in ("id", "source"):
        if not values.get(name):
            raise ValueError(f"{name!r} is missing")
    for name, value in values.items():
        types, expected = _TYPES[name]
        if type(value) not in types:
            raise ValueError(f"{name!r} must be {expected}")
        if type(value) in (int, float) and not 0 <= value <= LONGEST_VIDEO_SECONDS:
            raise ValueError(f"{name!r} must be from 0 to {LONGEST_VIDEO_SECONDS} seconds")
    if values.get("skipping") not in (None, *get_args(Skipping)):
        raise ValueError("'skipping' must be on, audit, off or null")
    return Task(**values)


def check_window(task: Task) -> None:
    if task.end is not None and task.end <= task.start:
        raise SfotError(ErrorKind.USAGE, f"the end ({task.end:g} s) must come after the start ({task.start:g} s)")
