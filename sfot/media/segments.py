"""The segments of one HLS rendition: found by time, fetched with Twitch's oddities in mind, and briefly kept."""

import math
import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sfot.errors import ErrorKind, SfotError
from sfot.media.background import in_background
from sfot.media.beginnings import Beginnings
from sfot.media.demuxing import container_format, segment_groups
from sfot.media.groups import Codec, Group, Pause, breaks_decoding
from sfot.media.http import HttpStatusError, Reply, gap_from
from sfot.media.listing import Listing
from sfot.media.loader import Loader
from sfot.media.playlist import MediaPlaylist, absolute
from sfot.media.recording import Recording
from sfot.media.segment_list import Resource, Segment
from sfot.records import Gap
from sfot.video import Unfetched

MAX_SEGMENT_BYTES = 64_000_000  # ten seconds at 50 Mbit/s
MAX_INIT_BYTES = 1_000_000
MAX_KEYFRAME_SEARCH_SECONDS = 1800
MAX_OUTAGE_SEGMENTS = 4  # with none read between them; then the chunk fails rather than ask for every segment left
_KEPT_SEGMENTS = 6
_KEPT_BYTES = 16_000_000
_AHEAD_BYTES = 8_000_000
_JITTER_SECONDS = 0.02
_KEYLESS_OPENINGS = 3  # in a row; then segments are taken not to open on keyframes


class _Demuxed(NamedTuple):
    content: bytes
    groups: list[Group]
    ordinary: bool


class SegmentSource:
    """A `GroupSource`."""

    def __init__(
        self,
        listing: Listing,
        recording: Recording,
        loader: Loader,
        prefetch: int,
        bandwidth: float = 0,
        *,
        is_one_group_each: bool = False,
    ) -> None:
        self.is_one_group_each = is_one_group_each
        self.last_error: SfotError | None = None
        self._listing, self._recording = listing, recording
        self._loader = loader
        self._prefetch = prefetch if loader.is_remote else 0
        self._coming: OrderedDict[tuple[str, Resource], Future[bytes]] = OrderedDict()
        self._kept: OrderedDict[int, _Demuxed] = OrderedDict()
        self._init: tuple[Resource, bytes] | None = None
        self._opening_codecs: dict[int, Codec] = {}
        self._failures_in_a_row = 0
        self._lost_to_outage: set[int] = set()  # one bad segment may be asked for many times
        self._beginnings = Beginnings(self._load_range, bandwidth / 8)
        self._keyless_openings = 0
        self._shortest_group, self._longest_group = math.inf, 0.0  # seconds, of all that were seen whole

    @property
    def _playlist(self) -> MediaPlaylist:
        return self._listing.playlist

    def forget_before(self, time: float) -> None:
        for index in [index for index in self._kept if self._playlist.segments[index].end < time]:
            del self._kept[index]
        self._beginnings.forget_before(time)

    @property
    def has_cheap_first_keyframes(self) -> bool:
        return self._beginnings.ranges_work is not False and self._keyless_openings < _KEYLESS_OPENINGS

    def prefetch_first_keyframes(self, times: Iterable[float]) -> None:
        for moment in times if self._prefetch and self.has_cheap_first_keyframes else ():
            for index in self._indices(moment, moment + 0.001)[:1]:
                if index not in self._kept:
                    self._beginnings.prefetch(self._playlist.segments[index])

    def prefetch_segment(self, time: float) -> None:
        if self._prefetch and self.has_cheap_first_keyframes:
            self._fetch_ahead(self._indices(time, time + 0.001), math.inf)

    def first_group_at(self, time: float) -> Group | None:
        if not (indices := self._indices(time, time + 0.001)) or self._keyless_openings >= _KEYLESS_OPENINGS:
            return None
        first = self._items(indices[0], ordinary=False, until=self._playlist.segments[indices[0]].start)[0]
        if isinstance(first, Gap):
            return None
        self._keyless_openings = 0 if first.opens_on_key else self._keyless_openings + 1
        if first.opens_on_key:
            self._beginnings.note_keyframe(len(first.payload(0)))
        return first if first.opens_on_key else None

    def keyframe_interval(self, start: float, end: float) -> float | None:
        step, segments = self._longest_group, (self._playlist.segments[index] for index in self._indices(start, end))
        # A keyframe at a scene's cut moves those after it, and with them the segment's end.
        is_even = (
            step
            and abs(step - self._shortest_group) <= _JITTER_SECONDS
            and all(abs(math.remainder(segment.end - segment.start, step)) <= _JITTER_SECONDS for segment in segments)
        )
        return step if is_even else None

    def next_inner_keyframe(self, start: float, end: float) -> Group | None:
        if not (step := self.keyframe_interval(start, end)) or not (indices := self._indices(start, end)):
            return None
        segment = self._playlist.segments[indices[0]]
        due = segment.start + math.ceil((start - segment.start) / step) * step
        is_at_hand = indices[0] in self._kept or (self._playlist.url, segment.media) in self._coming
        if is_at_hand or segment.init or self._failures_in_a_row or due >= min(end, segment.end - step / 2):
            return None
        group = self._beginnings.inner_keyframe(segment, due)
        return self._with_parameters(indices[0], [group])[0] if group else None

    def fetch_spans(self, start: float, end: float) -> list[tuple[float, float]]:
        cuts = [self._playlist.segments[index].start for index in self._indices(start, end)[1:]]
        return list(zip([start, *cuts], [*cuts, end], strict=True))

    def groups(self, start: float, end: float, *, ahead: bool = False, ordinary: bool = False) -> Iterator[Group | Gap]:
        indices = self._indices(start, end)
        for index in indices:
            if ahead and not self._failures_in_a_row:
                self._fetch_ahead(range(index + 1, min(index + 1 + self._prefetch, indices.stop)), end)
            is_first = index == indices[0]
            items = self._from_keyframe(index, start, end, ordinary) if is_first else self._items(index, ordinary, end)
            yield from (item for item in items if item.start < end)
        if end > self._playlist.duration + 1:
            kind = Gap if self._playlist.finished else Unfetched
            yield kind(start=self._playlist.duration, end=end, reason="the rendition ends early")

    def _indices(self, start: float, end: float) -> range:
        self._recording.catch_up(self._listing, end)
        return self._playlist.segments.indices(start, end)

    def _from_keyframe(self, last: int, start: float, end: float, ordinary: bool) -> Iterator[Group | Gap]:
        """Begin at the last keyframe before `start`, which is in an earlier segment if this one opens on none."""
        for index in range(last, -1, -1):
            items, segment = self._items(index, ordinary, end), self._playlist.segments[index]
            begun = [item for item in items if item.start <= start + 1e-3] or items[:1]
            keys = [place for place, item in enumerate(begun) if _starts_afresh(item)]
            if keys or segment.discontinuity or segment.start < start - MAX_KEYFRAME_SEARCH_SECONDS:
                break
        yield from items[max(keys, default=0) :]
        for later in range(index + 1, last + 1):
            yield from self._items(later, ordinary, end)

    def _items(self, index: int, ordinary: bool, until: float = math.inf) -> list[Group | Gap]:
        """What is shown after `until` may be left out."""
        segment, kept = self._playlist.segments[index], self._kept.pop(index, None)
        if not kept and not ordinary and (groups := self._leading(index, until)):
            self._note_keyframes(groups)
            return list(self._with_parameters(index, groups))
        if not kept or (ordinary and not kept.ordinary):
            try:
                content = kept.content if kept else self._fetch(index)
                groups = segment_groups(content, segment.start, segment.end, ordinary=ordinary)
            except SfotError as error:
                return [self._gap(index, error)]
            if not kept:
                self._failures_in_a_row = 0
                self._lost_to_outage.clear()
            kept = _Demuxed(content, self._with_parameters(index, groups), ordinary)
        self._keep(index, kept)
        self._note_keyframes(kept.groups)
        if kept.groups[-1].end < segment.end:
            return [*kept.groups, Pause(start=kept.groups[-1].end, end=segment.end, reason="the segment is cut short")]
        return list(kept.groups)

    def _note_keyframes(self, groups: list[Group]) -> None:
        for seconds in (group.end - group.start for group in groups[:-1]):
            self._shortest_group = min(self._shortest_group, seconds)
            self._longest_group = max(self._longest_group, seconds)

    def _leading(self, index: int, until: float) -> list[Group] | None:
        segment = self._playlist.segments[index]
        if until > segment.end - 1 or self._failures_in_a_row or (self._playlist.url, segment.media) in self._coming:
            return None
        try:
            init = self._init_of(segment)
        except SfotError:
            return None
        return self._beginnings.groups(segment, init, until)

    def _with_parameters(self, index: int, groups: list[Group]) -> list[Group]:
        """Video that was remuxed may have its parameter sets only in the first segment after a discontinuity."""
        if groups[0].codec.extradata or not groups[0].codec.is_annex_b or not any(g.opens_on_key for g in groups):
            return groups
        opening = next(
            (earlier for earlier in range(index, 0, -1) if self._playlist.segments[earlier].discontinuity), 0
        )
        if opening < index and opening not in self._opening_codecs:
            first = self._items(opening, ordinary=True)[0]
            self._opening_codecs[opening] = (first if isinstance(first, Group) else groups[0]).codec
        return [replace(group, codec=self._opening_codecs.get(opening, group.codec)) for group in groups]

    def _keep(self, index: int, demuxed: _Demuxed) -> None:
        self._kept[index] = demuxed
        while len(self._kept) > _KEPT_SEGMENTS or (
            len(self._kept) > 1 and sum(len(kept.content) for kept in self._kept.values()) > _KEPT_BYTES
        ):
            self._kept.popitem(last=False)

    def _gap(self, index: int, error: SfotError) -> Gap:
        if error.kind in (ErrorKind.UNAVAILABLE, ErrorKind.STOPPED):
            raise error
        self._failures_in_a_row += 1
        if _is_outage(error):
            self._lost_to_outage.add(index)
            if len(self._lost_to_outage) >= MAX_OUTAGE_SEGMENTS:
                raise error
        self.last_error = error
        segment = self._playlist.segments[index]
        return gap_from(error, segment.start, segment.end)

    def _fetch(self, index: int) -> bytes:
        try:
            return self._fetch_listed(index)
        except HttpStatusError as error:
            end = self._playlist.segments[index].end
            if not _is_missing(error) or not (self._has_moved(index) or self._recording.waited_for_segment(end)):
                raise
        return self._fetch_listed(index)

    def _fetch_listed(self, index: int) -> bytes:
        segment = self._playlist.segments[index]
        init = self._init_of(segment)
        is_coming = (self._playlist.url, segment.media) in self._coming
        if not is_coming and (content := self._beginnings.completed(segment)) and container_format(content):
            return init + content
        try:
            return init + self._download(segment.media, MAX_SEGMENT_BYTES)
        except HttpStatusError as error:
            muted = muted_name(segment.media.uri)
            if not _is_missing(error) or muted == segment.media.uri:
                raise
        return init + self._download(Resource(muted, segment.media.byte_range), MAX_SEGMENT_BYTES)

    def _init_of(self, segment: Segment) -> bytes:
        if segment.init and (not self._init or self._init[0] != segment.init):
            self._init = segment.init, self._download(segment.init, MAX_INIT_BYTES)
        return self._init[1] if segment.init and self._init else b""

    def _load_range(self, segment: Segment, offset: int, length: int) -> Reply:
        uri, (base, _) = segment.media.uri, segment.media.byte_range or (0, 0)
        if offset + length > MAX_SEGMENT_BYTES:
            raise ValueError("the segment is too large")
        # Twitch lists as unmuted what it serves only muted.
        url = absolute(self._playlist.url, muted_name(uri) if "-unmuted." in uri else uri)
        return self._loader.load_once(url, MAX_SEGMENT_BYTES, (base + offset, length))

    def _download(self, resource: Resource, limit: int) -> bytes:
        def attempt() -> bytes:
            coming = self._coming.pop((self._playlist.url, resource), None)
            content = coming.result() if coming else self._load(self._playlist.url, resource, limit)
            if not container_format(content):  # a CDN's error page, as a rule
                raise SfotError(ErrorKind.DECODE, "the segment is not video", transient=self._loader.is_remote)
            return content

        # In a long run of bad segments, backing off for each would take minutes and gain nothing.
        return attempt() if self._failures_in_a_row >= 2 else self._loader.fetcher.retrying(attempt)

    def _load(self, playlist_url: str, resource: Resource, limit: int) -> bytes:
        return self._loader.load_once(absolute(playlist_url, resource.uri), limit, resource.byte_range).body

    def _fetch_ahead(self, indices: range, end: float) -> None:
        largest = max((len(kept.content) for kept in self._kept.values()), default=_AHEAD_BYTES)
        for index in indices[: max(1, _AHEAD_BYTES // largest)]:
            segment = self._playlist.segments[index]
            key = self._playlist.url, segment.media
            if end < segment.start + 1:
                self.prefetch_first_keyframes([segment.start])
            elif index not in self._kept and key not in self._coming:
                if len(self._coming) > self._prefetch:  # left by an iterator that was given up
                    self._coming.popitem(last=False)
                self._coming[key] = in_background(partial(self._load, *key, MAX_SEGMENT_BYTES))

    def _has_moved(self, index: int) -> bool:
        old = self._playlist
        return self._listing.resolve_again() and (
            (self._playlist.url, self._playlist.segments[index]) != (old.url, old.segments[index])
        )


def muted_name(uri: str) -> str:
    """Twitch serves a muted `7.ts` as `7-muted.ts`, even while the playlist says `7.ts` or `7-unmuted.ts`."""
    path, mark, query = uri.partition("?")
    return re.sub(r"(?<=\d)(?:-unmuted)?(\.(?:ts|mp4))$", r"-muted\1", path) + mark + query


def _starts_afresh(item: Group | Gap) -> bool:
    return item.opens_on_key if isinstance(item, Group) else breaks_decoding(item)


def _is_outage(error: SfotError) -> bool:
    return error.kind is ErrorKind.NETWORK or (isinstance(error, HttpStatusError) and error.transient)


def _is_missing(error: HttpStatusError) -> bool:
    return error.status in {403, 404, 410}
