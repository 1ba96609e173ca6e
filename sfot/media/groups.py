"""Compressed video in the form the decoder takes it: runs of packets that are already placed in VOD time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

REORDER_SECONDS = 2.0  # further back than this, a step in time is a jump and not B-frames


@dataclass(frozen=True)
class Codec:
    name: str
    extradata: bytes | None = None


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
