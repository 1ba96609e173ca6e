"""What the scanner needs from a video. `sfot.media` implements it for each kind of source."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from sfot.records import Gap

if TYPE_CHECKING:
    import av

MAX_LEAD = 2.5  # seconds by which a plate may appear before its first frame that is searched


@dataclass(frozen=True)
class Frame:
    """A decoded picture, unconverted so that the scanner pays only for the pixels it looks at."""

    time: float
    picture: "av.VideoFrame"


@dataclass(frozen=True)
class Position:
    """How far the search has come, in seconds of VOD time."""

    time: float


class Waiting(Position):
    """The search needs video that is not recorded yet, and is about to wait a moment for it."""


class Unfetched(Gap):
    """A gap left by a download that failed, which a later scan may not have."""


class Track(Protocol):
    """One rendition. Times are seconds of VOD time, and frames come in order, with a `Gap` for what failed."""

    @property
    def name(self) -> str: ...

    def keyframes(self, start: float, end: float, *, cadence: float) -> Iterator[Frame | Gap]:
        """Yield frames in [start, end) about `cadence` seconds apart: keyframes, and others where those are rarer."""

    def frames(self, start: float, end: float, *, step: float) -> Iterator[Frame | Gap]:
        """Decode every frame in [start, end) and yield those at least `step` seconds apart."""

    def fetch_spans(self, start: float, end: float) -> list[tuple[float, float]]:
        """Cut [start, end) where the next download begins. The last few downloads are kept, so rereading is free."""

    def glance(self, mark: float) -> Frame | Gap | None:
        """The first keyframe of the download that begins at `mark`, fetched by itself where the source allows."""

    def expect_glances(self, marks: Iterable[float]) -> None:
        """Begin to fetch these."""

    def expect_download(self, mark: float) -> None:
        """Begin to fetch all that follows it, up to the next."""

    @property
    def glances_cheaply(self) -> bool:
        """False where a glance costs its whole download."""


class Video(Protocol):
    @property
    def duration(self) -> float: ...

    @property
    def cuts(self) -> tuple[float, ...]:
        """Where the playlist says that the stream broke off."""

    @property
    def is_growing(self) -> bool:
        """Whether it is being followed, and more of it is expected."""

    @property
    def overdue_seconds(self) -> float:
        """How late that is."""

    def wait_for_more(self) -> None:
        """Returns after a few seconds, whether or not any came."""

    @property
    def scout(self) -> Track:
        """The smallest rendition."""

    @property
    def reader(self) -> Track:
        """A legible rendition; the same object as `scout` where there is only one."""


def recorded_past(video: Video, time: float, position: float) -> Iterator[Waiting]:
    """Ends once the video reaches past `time`, or has stopped growing. `position` is how far the search has come."""
    while video.is_growing and video.duration <= time:
        yield Waiting(position)
        video.wait_for_more()
