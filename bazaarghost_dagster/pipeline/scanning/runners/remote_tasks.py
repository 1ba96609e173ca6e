"""Prepare work for a worker that cannot see this machine's files."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.worker import local_environment, worker_settings
from bazaarghost_dagster.pipeline.catalog.profiles import default_profile
from bazaarghost_dagster.platforms.registry import SCANNED_ONLY_HERE
from sfot.errors import SfotError
from sfot.media.address import Address, parse_source
from sfot.media.youtube_answers import saved_answers
from sfot.profiles import Profile
from sfot.records import Task
from sfot.settings import load_settings
from sfot.weights import read_weights

# SFOT_PROFILE goes into the tasks, the image has the font, and the rest are copied.
_PATH_SETTINGS = {"font", "profile", "state", "cards", "weights", "youtube_cookies"}


@dataclass(frozen=True)
class WorkerSetup:
    """A batch's settings, with copies of the files that they name. Paths lead from a folder of the runner's choice."""

    values: dict[str, str]
    paths: dict[str, str]  # by setting
    files: dict[str, bytes]  # by path

    def environment(self, folder: str) -> dict[str, str]:
        return self.values | {key: f"{folder}/{path}" for key, path in self.paths.items()}


def setup_to_send(home: Home, tasks: Sequence[Task]) -> WorkerSetup:
    """YouTube's cookies are a credential, so they go only with a task that needs them."""
    try:
        settings = load_settings({}, worker_settings(home))
        files = {f"weights/{name}": content for name, content in read_weights(settings.weights).items()}
    except SfotError as error:
        raise BadInput(f"The worker cannot start: {error}") from None
    paths = {"SFOT_WEIGHTS": "weights"} if files else {}
    values = settings.model_dump(by_alias=True, exclude_defaults=True, exclude=_PATH_SETTINGS)
    if settings.cards:
        paths["SFOT_CARDS"], files["cards"] = "cards", _content("SFOT_CARDS", settings.cards)
    youtube_ids = {str(address.id) for address in map(_address_of, tasks) if address and address.platform == "youtube"}
    # YouTube was asked about them when they were listed, and allows few questions.
    if answers := saved_answers(Path(local_environment(home)["SFOT_STATE"]).expanduser(), youtube_ids):
        paths["SFOT_STATE"] = "state"
        files |= {f"state/{name}": content for name, content in answers.items()}
    if settings.youtube_cookies and youtube_ids:
        try:
            files["cookies"], paths["SFOT_YOUTUBE_COOKIES"] = settings.youtube_cookies.read_bytes(), "cookies"
        except OSError:  # The worker finds no such file either, and fails only YouTube's chunks.
            values["SFOT_YOUTUBE_COOKIES"] = settings.youtube_cookies
    return WorkerSetup({key: str(value) for key, value in values.items()}, paths, files)


def with_default_profile(home: Home, tasks: Sequence[Task]) -> list[Task]:
    profile = default_profile(home)
    return [task if task.profile else replace(task, profile=profile) for task in tasks]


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


def suits_cloud_run(task: Task) -> bool:
    address = _address_of(task)
    return not files_needed(task) and not (address and address.platform in SCANNED_ONLY_HERE)


def _address_of(task: Task) -> Address | None:
    with suppress(SfotError):  # the worker reports it
        return parse_source(task.source)
    return None


def _content(setting: str, path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"The worker cannot start: {setting}: cannot read {path}: {error.strerror}") from None
