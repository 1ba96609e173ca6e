"""What the scanner needs from a video. `sfot.media` implements it for each kind of source."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from sfot.records import Gap

if TYPE_CHECKING:
    import av

EPSILON = 0.002  # time stamps are rounded, to a millisecond at worst
KEYFRAME_SECONDS = 2  # from one to the next, as Twitch asks of encoders
LATE_KEYFRAME = 1.3  # keyframes may be this many cadences apart before the frames between are needed
SLACK = 0.1  # seconds by which renditions' time stamps may differ
TIME_ROUNDING = 0.01  # and by which a segment's start may differ from its first frame's time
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

    def keyframes_only(self, start: float, end: float, *, cadence: float) -> Iterator[Frame | Gap]:
        """The same, without the others that lie in a keyframe's group of pictures."""

    def frames(self, start: float, end: float, *, step: float) -> Iterator[Frame | Gap]:
        """Decode every frame in [start, end) and yield those at least `step` seconds apart."""

    def cheap_frames(self, times: Sequence[float], *, step: float) -> Iterator[Frame | Gap]:
        """Some at or just after these scouted times, which cost little even where keyframes are sparse. Maybe none."""

    def is_one_shot(self, start: float, end: float) -> bool:
        """Whether the sizes of the compressed pictures between the two show no cut or fade. None is decoded."""

    def fetch_spans(self, start: float, end: float) -> list[tuple[float, float]]:
        """Cut [start, end) where segments begin, or about every 10 s in a file. Rereading the last few is free."""

    def first_keyframe_at(self, time: float) -> Frame | Gap | None:
        """That of the segment which begins at `time`, fetched by itself where the source allows."""

    def prefetch_first_keyframes(self, times: Iterable[float]) -> None:
        """Begin to fetch those of the segments which begin at these times."""

    def prefetch_segment(self, time: float) -> None:
        """Begin to fetch all of the one which begins at `time`."""

    @property
    def has_cheap_first_keyframes(self) -> bool:
        """False where one costs its whole segment."""


class Video(Protocol):
    @property
    def duration(self) -> float: ...

    @property
    def cuts(self) -> tuple[float, ...]:
        """Where the playlist says that the stream broke off."""

    @property
    def may_be_edited(self) -> bool:
        """Then it may be cut where nothing says so."""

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


def keyframe_stops(start: float, end: float) -> list[float]:
    """Just after each keyframe that is due between the two, where a download may stop. A segment begins at `end`."""
    count = int((end + SLACK - start - EPSILON) // KEYFRAME_SECONDS)
    return [end + SLACK - earlier * KEYFRAME_SECONDS for earlier in range(count, 0, -1)]


def recorded_past(video: Video, time: float, position: float) -> Iterator[Waiting]:
    """Ends once the video reaches past `time`, or has stopped growing. `position` is how far the search has come."""
    while video.is_growing and video.duration <= time:
        yield Waiting(position)
        video.wait_for_more()
