"""Parts of segments, fetched by byte range: as many first bytes as the wanted pictures need, or one later keyframe.

This is a shortcut. Whatever goes wrong, it gives nothing, and the segment is then fetched whole.
"""

import logging
from collections import OrderedDict, deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from sfot.errors import SfotError
from sfot.media.background import in_background
from sfot.media.demuxing import container_format, leading_groups
from sfot.media.groups import Group
from sfot.media.http import Reply
from sfot.media.segment_list import Segment
from sfot.media.transport import PACKET_BYTES
from sfot.video import EPSILON, SLACK

log = logging.getLogger(__name__)

_FIRST_GUESS_SECONDS, _FIRST_GUESS_BYTES = 0.5, 64_000  # a keyframe's weight, with the bit rate known and unknown
_HEADROOM, _SPARE_BYTES = 1.05, 3000  # for the sound, the packing and the head of the next picture
_HEAD_SECONDS = 0.05
_NEARLY_ALL = 0.9
_AIM_SECONDS = 0.3  # at a constant bit rate, x264 put nine keyframes in ten this near to where the rate predicts
_WORTH_A_REQUEST = 500_000  # bytes left out
_MOST_MISSES = 3  # in a row; then the bit rate is taken not to be steady
_KEPT, _KEPT_BYTES = 40, 16_000_000  # two segments of 1080p, as a plate may lie across their edge

LoadRange = Callable[[Segment, int, int], Reply]  # from an offset in the segment, so many bytes


@dataclass
class _Beginning:
    content: bytes
    size: int  # of the whole segment
    groups: list[Group] | None = None

    @property
    def is_whole(self) -> bool:
        return len(self.content) >= self.size


class Beginnings:
    def __init__(self, load: LoadRange, bytes_per_second: float) -> None:
        self.ranges_work: bool | None = None  # None until the server has answered one
        self._load = load
        self._rate = bytes_per_second
        self._misses = 0
        self._keyframe_sizes: deque[int] = deque(maxlen=16)
        self._kept: OrderedDict[Segment, _Beginning] = OrderedDict()
        self._coming: OrderedDict[Segment, Future[_Beginning]] = OrderedDict()

    def prefetch(self, segment: Segment) -> None:
        """Begin to fetch its first picture."""
        if self.ranges_work and segment not in self._kept and segment not in self._coming:
            if len(self._coming) >= _KEPT:
                self._coming.popitem(last=False)
            self._coming[segment] = in_background(partial(self._longer, segment, None, self._keyframe_bytes()))

    def groups(self, segment: Segment, init: bytes, until: float) -> list[Group] | None:
        """Up to a picture shown at `until` or later. None also where that takes all of the segment."""
        is_begun = segment in self._kept or segment in self._coming
        until = until if until > segment.start + _HEAD_SECONDS else segment.start
        further = round(self._rate * (until - segment.start))
        length = 1 if is_begun and not further else self._keyframe_bytes() + further
        while self.ranges_work is not False and (beginning := self._at_least(segment, length)):
            if beginning.is_whole:
                break
            if beginning.groups is None:
                beginning.groups = leading_groups(init + beginning.content, segment.start, segment.end)
            if beginning.groups and max(beginning.groups[-1].times) >= until - EPSILON:
                return beginning.groups
            length = len(beginning.content) + max(self._keyframe_bytes(), len(beginning.content) // 3)
        return None

    def inner_keyframe(self, segment: Segment, time: float) -> Group | None:
        """The one due at `time`, as a group's first picture. None unless fetching it alone saves many bytes.

        Streams have a steady bit rate, so it lies about as far into the bytes as into the time.
        """
        kept, aim = self._kept.get(segment), time - segment.start - _AIM_SECONDS
        passed_over = self._rate * aim - (len(kept.content) if kept else 0)
        if not self.ranges_work or self._misses >= _MOST_MISSES or passed_over < _WORTH_A_REQUEST:
            return None
        beginning = self._at_least(segment, 0) or self._at_least(segment, self._keyframe_bytes())
        if not beginning or beginning.is_whole:
            return None
        offset = _whole_packets(self._rate * aim)
        length = min(round(self._rate * 2 * _AIM_SECONDS) + self._keyframe_bytes(), beginning.size - offset)
        try:
            piece = self._load(segment, offset, length).body
        except (SfotError, ValueError) as error:
            log.debug("no keyframe alone at %g s: %s", time, error)
            piece = b""
        # The segment's head names the video's stream, and its time stamps place the piece's.
        head = beginning.content[: _whole_packets(min(self._keyframe_bytes(), len(beginning.content)))]
        groups = leading_groups(head + piece, segment.start, segment.end)[1:]
        found = next((group for group in groups if abs(group.start - time) <= SLACK), None)
        self._misses = 0 if found else self._misses + 1
        return found

    def forget_before(self, time: float) -> None:
        for segment in [segment for segment in self._kept if segment.end < time]:
            del self._kept[segment]

    def note_keyframe(self, size: int) -> None:
        self._keyframe_sizes.append(size)

    def completed(self, segment: Segment) -> bytes | None:
        """The whole of a segment whose beginning is at hand, which is then forgotten."""
        if (beginning := self._at_least(segment, 0)) and (beginning := self._at_least(segment, beginning.size)):
            return self._kept.pop(segment).content
        return None

    def _keyframe_bytes(self) -> int:
        if self._keyframe_sizes:
            return round(max(self._keyframe_sizes) * _HEADROOM) + _SPARE_BYTES
        return round(self._rate * _FIRST_GUESS_SECONDS) + _SPARE_BYTES if self._rate else _FIRST_GUESS_BYTES

    def _at_least(self, segment: Segment, length: int) -> _Beginning | None:
        coming, beginning = self._coming.pop(segment, None), self._kept.pop(segment, None)
        try:
            beginning = coming.result() if coming else beginning
            if length > (len(beginning.content) if beginning else 0) and not (beginning and beginning.is_whole):
                beginning = self._longer(segment, beginning, length)
        except (SfotError, ValueError) as error:
            log.debug("no beginning of the segment at %g s: %s", segment.start, error)
            return None
        if beginning:
            self._rate = beginning.size / (segment.end - segment.start)
            self._keep(segment, beginning)
        return beginning

    def _longer(self, segment: Segment, beginning: _Beginning | None, length: int) -> _Beginning:
        listed_size = segment.media.byte_range[1] if segment.media.byte_range else None
        content, size = (beginning.content, beginning.size) if beginning else (b"", listed_size)
        length = size if size and length > size * _NEARLY_ALL else length
        reply = self._load(segment, len(content), length - len(content))
        if reply.whole is not None and not container_format(reply.whole):  # it says nothing about ranges
            raise ValueError("the server sent an error page")
        self.ranges_work = reply.whole is None
        if reply.whole is not None and not listed_size:
            return _Beginning(reply.whole, len(reply.whole))
        content, size_now = content + reply.body, listed_size or reply.total_size
        # A reply that names no total size would pass for the whole segment.
        is_size_sure = size_now == size if size else size_now != length
        if not is_size_sure or len(content) != min(length, size_now) or not container_format(content):
            raise ValueError("the server sent something other than the bytes asked for")
        return _Beginning(content, size_now)

    def _keep(self, segment: Segment, beginning: _Beginning) -> None:
        self._kept[segment] = beginning
        while len(self._kept) > _KEPT or (
            len(self._kept) > 1 and sum(len(each.content) for each in self._kept.values()) > _KEPT_BYTES
        ):
            self._kept.popitem(last=False)


def _whole_packets(size: float) -> int:
    return int(size // PACKET_BYTES) * PACKET_BYTES
