"""Compressed video in the form the decoder takes it: runs of packets that are already placed in VOD time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from sfot.errors import SfotError
from sfot.media.display import Display
from sfot.records import Gap

LONGEST_HOLD_SECONDS = 5  # a picture that seems to stay longer than this, beyond its stated length, is a hole
REORDER_SECONDS = 2.0  # further back than this, a step in time is a jump and not B-frames


class Pause(Gap):
    """Time without pictures. A recorder may write none while the screen is still, so decoding goes on across it."""


def breaks_decoding(item: object) -> bool:
    return isinstance(item, Gap) and not isinstance(item, Pause)


@dataclass(frozen=True)
class Codec:
    name: str
    extradata: bytes | None = None
    display: Display = field(default_factory=Display)
    stated: Mapping[str, object] = field(default_factory=dict, compare=False)  # settings for the decoder

    @property
    def is_annex_b(self) -> bool:
        """Then its parameter sets come among the pictures."""
        return self.name in {"h264", "hevc"} and (not self.extradata or self.extradata.startswith(b"\0\0"))


@dataclass(frozen=True)
class Packets:
    """A segment's video packets in decoding order, on the stream's own clock."""

    codec: Codec
    stamps: NDArray[np.float64]  # seconds
    keys: list[int]
    payload: Callable[[int], bytes]


@dataclass(frozen=True)
class Group:
    """Packets in decoding order. Without `opens_on_key` they continue the group before."""

    codec: Codec
    opens_on_key: bool
    times: Sequence[float]
    end: float
    payload: Callable[[int], bytes]  # by position in `times`; most packets are never asked for

    @property
    def start(self) -> float:
        return self.times[0]


class GroupSource(Protocol):
    last_error: SfotError | None  # behind the latest gap

    def groups(self, start: float, end: float, *, ahead: bool = False, ordinary: bool = False) -> Iterator[Group | Gap]:
        """Cover [start, end), from the keyframe that `start` depends on.

        `ahead`: all of it will be read. `ordinary`: only FFmpeg may demux it.
        """

    def fetch_spans(self, start: float, end: float) -> list[tuple[float, float]]: ...


@runtime_checkable
class SegmentedSource(Protocol):
    """A `GroupSource` that can give a segment's first picture without the rest."""

    is_one_group_each: bool  # then those first pictures are all its keyframes

    @property
    def has_cheap_first_keyframes(self) -> bool:
        """False once the server has ignored a byte range, or segments have opened on no keyframe."""

    def first_group_at(self, time: float) -> Group | None:
        """The first group of the segment at `time`, if it opens on a keyframe. It may hold nothing more."""

    def keyframe_interval(self, start: float, end: float) -> float | None:
        """None unless all keyframes so far kept to one, and the lengths of the segments between the two fit it."""

    def next_inner_keyframe(self, start: float, end: float) -> Group | None:
        """The first that this interval puts between the two, if it is worth fetching alone and was found."""

    def prefetch_first_keyframes(self, times: Iterable[float]) -> None:
        """Begin to fetch these."""

    def prefetch_segment(self, time: float) -> None:
        """Begin to fetch all of it."""

    def forget_before(self, time: float) -> None:
        """Drop what is kept of the segments that end earlier."""


def cut_into_groups(
    codec: Codec, times: Sequence[float], keys: Iterable[int], end: float, payload: Callable[[int], bytes]
) -> Iterator[Group]:
    """Cut a run of packets before each keyframe; `keys` are their positions."""
    key_set = set(keys)

    def payload_from(first: int) -> Callable[[int], bytes]:
        return lambda index: payload(first + index)

    for first, stop in pairwise(sorted({0, *key_set, len(times)})):
        group_end = times[stop] if stop < len(times) else end
        yield Group(codec, first in key_set, times[first:stop], group_end, payload_from(first))
