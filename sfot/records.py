"""The JSON lines that go into and come out of the worker. Times are seconds of VOD time.

This module imports nothing heavy, so that callers of the worker can use it freely.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from sfot import WORKER_VERSION
from sfot.cards.records import BoardCard
from sfot.errors import ErrorKind

Rank = Literal["bronze", "silver", "gold", "diamond", "legend"]
NameState = Literal["complete", "partial", "masked", "unreadable"]
Winner = Literal["ghost", "streamer"]
Skipping = Literal["on", "audit", "off"]  # an audit scouts everything, and tells what skipping would have missed
Platform = Literal["twitch", "youtube", "hls", "file"]

BOARD_FIELDS = ("board", "streamer_board", "hero", "streamer_hero")  # of a detection
_SAME_FIGHT_SECONDS = 150
NOT_RECORDED_YET = "not recorded yet"  # the reason of the gap at a growing video's end


@dataclass(frozen=True, kw_only=True)
class Task:
    """One line of `sfot run --chunks`. Every line printed for it repeats `id` as `chunk`."""

    id: str
    source: str
    start: float = 0
    end: float | None = None
    profile: dict[str, Any] | None = None
    recorded_at: str | None = None  # ISO 8601; tells which HUD version to expect
    skipping: Skipping | None = None  # null leaves it to the settings


@dataclass(frozen=True, kw_only=True)
class Detection:
    type: Literal["detection"] = "detection"
    chunk: str | None = None
    time: float
    name: str | None
    state: NameState
    rank: Rank | None
    confidence: float
    day: int | None = None
    wins: int | None = None  # the streamer's, before the fight
    winner: Winner | None = None
    decided: float | None = None  # when the result was first seen
    board: tuple[BoardCard, ...] | None = None  # the ghost's cards, left to right; null where they were not read
    streamer_board: tuple[BoardCard, ...] | None = None
    hero: str | None = None  # the ghost's
    streamer_hero: str | None = None
    frames: int = 1
    flags: tuple[str, ...] = ()
    evidence: str | None = None  # a small JPEG of the plate, in base64


@dataclass(frozen=True, kw_only=True)
class Progress:
    type: Literal["progress"] = "progress"
    chunk: str | None = None
    position: float
    percent: float
    load: float
    rss_mb: float


@dataclass(frozen=True, kw_only=True)
class Gap:
    """Seconds of the window that were not scanned."""

    start: float
    end: float
    reason: str


@dataclass(frozen=True, kw_only=True)
class UnseenFight:
    """A stretch in which the clock shows a fight beginning, and no plate was found. It may reach past the window."""

    start: float
    end: float
    day: int

    def is_at(self, time: float, day: int | None) -> bool:
        """Whether a plate, or another stretch, of that time and day is this fight's."""
        return day == self.day and abs(time - self.start) <= _SAME_FIGHT_SECONDS


@dataclass(frozen=True, kw_only=True)
class Still:
    """A whole frame, for a person to look at."""

    time: float
    jpeg: str  # in base64


@dataclass(frozen=True, kw_only=True)
class Failure:
    kind: ErrorKind
    message: str
    transient: bool


@dataclass(frozen=True, kw_only=True)
class Result:
    """The last line of every chunk, whatever happened to it."""

    type: Literal["result"] = "result"
    chunk: str | None = None
    status: Literal["complete", "gaps", "failed"]
    source: str
    start: float
    end: float | None  # cut to the video's length; null only if the chunk failed before that was known
    detections: int = 0
    gaps: tuple[Gap, ...] = ()
    error: Failure | None = None
    worker_version: int
    profile_digest: str | None = None  # `profile_digest` of the profile in force; null for the built-in one
    cards_digest: str | None = None  # `sfot.cards.index.index_digest` of the card index; null without one
    weights_digest: str | None = None  # identifies the files of SFOT_WEIGHTS; null for the built-in weights
    renditions: dict[str, str] = field(default_factory=dict)  # by step: scout, read
    skipping: Skipping = "off"
    skipped_seconds: float = 0  # in an audit, those that would have been
    skipping_would_miss: tuple[float, ...] = ()  # in an audit: the times of matchups in those seconds
    unfinished_fights: int = 0  # those whose result lies past the end of what is recorded
    unfetched_results: int = 0  # fights left without a result or boards by a failed download; worth another scan
    fights_on_clock: int = 0  # the detections with a day, and the unseen fights
    unseen_fights: tuple[UnseenFight, ...] = ()
    unseen_frames: tuple[Still, ...] = ()  # a few from inside each unseen fight's stretch, with SFOT_EVIDENCE
    video_seconds: float | None = None  # the whole video's length, once it is finished
    fetched_bytes: int = 0
    cpu_seconds: float = 0
    wall_seconds: float = 0
    peak_rss_mb: float = 0

    @classmethod
    def of(cls, task: Task, **fields: Any) -> "Result":
        """This worker's result for the task's window."""
        window: dict[str, Any] = {"chunk": task.id, "source": task.source, "start": task.start, "end": task.end}
        return cls(**window | fields, worker_version=WORKER_VERSION)


@dataclass(frozen=True, kw_only=True)
class VideoInfo:
    """What `sfot probe` prints."""

    type: Literal["video"] = "video"
    platform: Platform
    duration: float
    finished: bool
    title: str | None = None
    started_at: str | None = None  # ISO 8601
    channel_id: str | None = None
    channel_name: str | None = None


@dataclass(frozen=True)
class Upload:
    id: str
    title: str
    duration: int
    timestamp: int | None  # a listing says only "3 weeks ago"


@dataclass(frozen=True, kw_only=True)
class Uploads:
    """What `sfot uploads` prints."""

    type: Literal["uploads"] = "uploads"
    channel_id: str
    channel_name: str
    handle: str | None
    avatar_url: str | None
    videos: tuple[Upload, ...]


Record = Detection | Progress | Result


def to_line(record: Record | Task | VideoInfo | Uploads) -> str:
    return json.dumps(asdict(record), separators=(",", ":"))


def profile_digest(profile: dict[str, Any] | None) -> str | None:
    """Identify a profile by its JSON, as given to the worker."""
    if not profile:
        return None
    return hashlib.sha256(json.dumps(profile, sort_keys=True).encode()).hexdigest()[:12]
