"""A playlist's segments, packed: as objects, those of 50 ten-hour streams would take 100 MB."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

_TOUCHING_SECONDS = 1e-6


class Resource(NamedTuple):
    uri: str  # as the playlist has it
    byte_range: tuple[int, int] | None = None  # offset and length


class Segment(NamedTuple):
    start: float  # the sum of the durations before it, which is what VOD time means
    end: float
    media: Resource
    init: Resource | None  # fMP4 decodes only with this in front
    discontinuity: bool


_Extras = tuple[tuple[int, int] | None, Resource | None, bool]  # the byte range, the init and the discontinuity


@dataclass(frozen=True)
class SegmentList:
    _bounds: "array[float]" = field(default_factory=lambda: array("d", [0]))  # each one's start, and the last one's end
    _uris: str = ""  # end to end
    _uri_bounds: "array[int]" = field(default_factory=lambda: array("I", [0]))
    _extras: tuple[_Extras, ...] = ()  # equal ones are one object

    def __len__(self) -> int:
        return len(self._extras)

    def __getitem__(self, index: int) -> Segment:
        index = range(len(self))[index]
        byte_range, init, discontinuity = self._extras[index]
        media = Resource(self._uris[self._uri_bounds[index] : self._uri_bounds[index + 1]], byte_range)
        return Segment(self._bounds[index], self._bounds[index + 1], media, init, discontinuity)

    def __iter__(self) -> Iterator[Segment]:
        return map(self.__getitem__, range(len(self)))

    @property
    def duration(self) -> float:
        return self._bounds[-1]

    def indices(self, start: float, end: float) -> range:
        """Of the segments that hold any of [start, end)."""
        first = max(0, bisect_right(self._bounds, start + _TOUCHING_SECONDS) - 1)
        return range(first, min(len(self), bisect_left(self._bounds, end - _TOUCHING_SECONDS)))

    def followed_by(self, segments: Iterable[Segment]) -> Self:
        bounds, uris, uri_bounds, extras = self._bounds[:], [self._uris], self._uri_bounds[:], list(self._extras)
        for segment in segments:
            bounds.append(segment.end)
            uris.append(segment.media.uri)
            uri_bounds.append(uri_bounds[-1] + len(segment.media.uri))
            extra = segment.media.byte_range, segment.init, segment.discontinuity
            extras.append(extras[-1] if extras and extras[-1] == extra else extra)
        return type(self)(bounds, "".join(uris), uri_bounds, tuple(extras))
