"""The values that pass between the stores, the platforms and the pipeline."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple, TypeVar

from bazaarghost_dagster.base.errors import BadInput
from sfot.records import Detection, Gap, Platform, UnseenFight

Seconds = TypeVar("Seconds", int, float)
Availability = Literal["available", "unknown", "unavailable"]
Lane = Literal["live", "backlog"]
# Of a lookup of chapters. Any but a sure one is repeated.
Certainty = Literal["sure", "doubtful", "failed"]
DEFAULT_TITLE_FILTER = "bazaar"
# The state of what is left of a detection that was pruned or lost: its slot and time, so that a rescan gives it its id.
PRUNED = "pruned"
# The flag of what an edit of the video leaves of a detection. Its time no longer holds, so it keeps its reading.
MOVED = "moved"
# The reason of the gap that a repair leaves. The SQL test `no_public_chunk_is_lost` looks for it.
LOST = "lost from the lake"
# The reason of the gap that an edit of the video leaves.
EDITED = "the video was edited"
# The reason of the gap that covers a live chunk until it closes.
FOLLOWING = "still being followed"


class Span(NamedTuple):
    """Whole seconds of VOD time, from `start` up to but not including `end`."""

    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


class ChunkKey(NamedTuple):
    vod_id: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.vod_id}_{self.start:06}_{self.end:06}"

    @classmethod
    def parse(cls, key: str) -> "ChunkKey":
        try:
            # From the right, since a video's id may contain underscores.
            vod_id, start, end = key.rsplit("_", 2)
            return cls(vod_id, int(start), int(end))
        except ValueError:
            raise BadInput(f"{key!r} is not a chunk key, which looks like 2900000001_000000_001800.") from None


@dataclass(frozen=True)
class Streamer:
    streamer_id: str
    login: str
    display_name: str
    avatar_url: str | None = None
    retention_days: int | None = None
    platform: Platform = "twitch"
    handle: str | None = None  # where the login is only our id


@dataclass(frozen=True)
class Channel:
    """What to list of a streamer's."""

    streamer_id: str
    platform: Platform
    followed_lists: list[str]  # links; with none, the whole channel
    title_filter: str | None  # None for the default
    handle: str | None = None


@dataclass(frozen=True)
class Vod:
    vod_id: str
    platform: Platform
    streamer_id: str | None
    source: str  # what the worker is given
    title: str | None
    started_at: datetime
    duration: int
    expires: bool


@dataclass(frozen=True)
class Segments:
    """The stretches of one video that show the game."""

    vod_id: str
    presence: Literal["confirmed", "none", "unknown"]
    problem: str | None = None
    recorded_seconds: int = 0
    recording: bool = False
    spans: tuple[Span, ...] = ()

    def cut_to(self, seconds: int) -> "Segments":
        spans = tuple(Span(start, min(end, seconds)) for start, end in self.spans if start < seconds)
        return replace(self, recorded_seconds=seconds, spans=spans)


@dataclass(frozen=True)
class Lookup:
    """What a platform says of a video's segments."""

    segments: Segments
    certainty: Certainty
    # `missing` calls for a check of the video, and `refused` parks it too. The other two are the platform's failures.
    fault: Literal["missing", "refused", "garbled", "unanswered"] | None = None
    exact: Vod | None = None  # where the listing was rough
    is_measured: bool = True  # its length is the video's own, and not only what an API states


@dataclass(frozen=True)
class AvailabilityCheck:
    vod_id: str
    checked_at: datetime
    state: Availability
    reason: str


@dataclass(frozen=True, kw_only=True)
class StoredDetection(Detection):
    """What the worker read, under the slot that makes its id. The lake keeps the fields that it has columns for."""

    slot: int
    state: str  # type: ignore[assignment]  # the worker's, or `PRUNED`

    @classmethod
    def place(cls, slot: int, time: float) -> "StoredDetection":
        """It only keeps a matchup's id for a rescan."""
        return cls(slot=slot, time=time, state=PRUNED, name=None, rank=None, confidence=0)

    def as_place(self) -> "StoredDetection":
        return self if self.state == PRUNED else self.place(self.slot, self.time)

    def as_moved(self) -> "StoredDetection":
        return replace(self, state=PRUNED, flags=(MOVED,))


@dataclass(frozen=True)
class Scan:
    """All that the lake holds for one chunk."""

    key: ChunkKey
    scanned_at: datetime
    worker_version: int
    profile_digest: str | None
    gaps: tuple[Gap, ...] = ()
    detections: tuple[StoredDetection, ...] = ()
    crops: dict[int, bytes] = field(default_factory=dict)  # a JPEG of each plate, by slot
    fights_on_clock: int | None = None  # None if its worker did not count them
    unseen_fights: tuple[UnseenFight, ...] = ()
    cards_digest: str | None = None
    weights_digest: str | None = None

    @property
    def matchups(self) -> list[StoredDetection]:
        return [detection for detection in self.detections if detection.state != PRUNED]

    @property
    def is_lost(self) -> bool:
        return self.has_gap(LOST)

    def has_gap(self, reason: str) -> bool:
        return any(gap.reason == reason for gap in self.gaps)

    @property
    def gap_seconds(self) -> float:
        return sum(gap.end - gap.start for gap in self.gaps)


class Changes(NamedTuple):
    """What a rescan does to the matchups that were there."""

    kept: int = 0
    renamed: int = 0
    lost: int = 0
    new: int = 0

    def __str__(self) -> str:
        return ", ".join(f"{amount:,} {word}" for word, amount in self._asdict().items())

    @classmethod
    def total(cls, parts: Iterable["Changes"]) -> "Changes":
        return cls(*map(sum, zip(*parts, strict=True)))


@dataclass(frozen=True)
class ChunkCrops:
    """The plate crops of one chunk that the public may see."""

    chunk_key: str
    vod_id: str
    digest: str
    played_at: datetime
    jpegs: dict[int, bytes] = field(default_factory=dict)  # by slot

    @property
    def size(self) -> int:
        return sum(map(len, self.jpegs.values()))


def subtract(
    spans: Iterable[tuple[Seconds, Seconds]], taken: Iterable[tuple[Seconds, Seconds]]
) -> Iterator[tuple[Seconds, Seconds]]:
    holes = sorted(taken)
    for start, end in sorted(spans):
        for hole_start, hole_end in holes:
            if start < hole_end and hole_start < end:
                if start < hole_start:
                    yield start, hole_start
                start = hole_end
        if start < end:
            yield start, end
