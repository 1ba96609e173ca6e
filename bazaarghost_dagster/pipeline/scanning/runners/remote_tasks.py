"""Prepare work for a worker that cannot see this machine's files."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.worker import worker_settings
from sfot.errors import SfotError
from sfot.profiles import Profile
from sfot.records import Task
from sfot.settings import key_of, load_settings


def portable_settings(home: Home) -> dict[str, str]:
    """SFOT_CONFIG is resolved here, SFOT_PROFILE travels in the tasks, and the image has the font."""
    settings = load_settings({}, worker_settings(home))
    values = {setting: getattr(settings, setting.name) for setting in fields(settings)}
    return {
        key_of(setting): str(value)
        for setting, value in values.items()
        if value != setting.default and not isinstance(value, Path)
    }


def portable_tasks(home: Home, tasks: Sequence[Task]) -> list[Task]:
    path = load_settings({}, worker_settings(home)).profile
    if path is None:
        return list(tasks)
    try:
        profile = json.loads(path.read_bytes())
    except OSError as error:
        raise BadInput(f"Cannot read SFOT_PROFILE, {path}: {error.strerror}.") from None
    except ValueError:
        profile = None
    if not isinstance(profile, dict):
        raise BadInput(f"SFOT_PROFILE, {path}, is not a JSON object.")
    return [task if task.profile else replace(task, profile=profile) for task in tasks]


def local_paths(task: Task) -> list[Path]:
    """What the task reads from this machine: a video file, a playlist's folder, a profile's emblems."""
    paths = []
    # A cataloged source is a URL or an absolute path.
    if (video := Path(task.source)).is_absolute():
        paths.append(video.parent if video.suffix.lower() in (".m3u8", ".m3u") else video)
    # A bad profile is for the worker to report.
    with suppress(SfotError):
        profile = Profile.from_json(task.profile)
        folders = [profile.emblems, *(changes.get("emblems") for changes in profile.hud.values())]
        paths += [Path(folder) for folder in folders if folder]
    return paths
