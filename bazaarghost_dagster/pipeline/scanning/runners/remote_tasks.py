"""Prepare work for a worker that cannot see this machine's files."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.worker import worker_settings
from sfot.errors import SfotError
from sfot.profiles import Profile, read_profile
from sfot.records import Task, profile_digest
from sfot.settings import load_settings


def settings_to_send(home: Home) -> dict[str, str]:
    """All but the paths: SFOT_CONFIG is read here, SFOT_PROFILE goes into the tasks, and the image has the font."""
    settings = load_settings({}, worker_settings(home))
    values = settings.model_dump(by_alias=True, exclude_defaults=True, exclude={"font", "profile", "cards"})
    return {key: str(value) for key, value in values.items()}


def with_default_profile(home: Home, tasks: Sequence[Task]) -> list[Task]:
    profile = _default_profile(home)
    return [task if task.profile else replace(task, profile=profile) for task in tasks]


def default_profile_digest(home: Home) -> str | None:
    """The digest that a worker reports for a task with no profile of its own."""
    return profile_digest(_default_profile(home))


def files_needed(task: Task) -> list[Path]:
    """What the task reads from this machine: a video file, a playlist's folder, a profile's emblems."""
    paths = []
    # A cataloged source is a URL or an absolute path.
    if (video := Path(task.source)).is_absolute():
        paths.append(video.parent if video.suffix.lower() in (".m3u8", ".m3u") else video)
    # The worker reports a bad profile.
    with suppress(SfotError):
        paths += map(Path, Profile.from_json(task.profile).emblem_folders())
    return paths


def _default_profile(home: Home) -> dict[str, Any] | None:
    try:
        path = load_settings({}, worker_settings(home)).profile
        return read_profile(path) if path else None
    except SfotError as error:
        raise BadInput(f"The worker cannot start: {error}") from None
