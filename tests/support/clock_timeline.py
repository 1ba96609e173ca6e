"""A video that is only a list of what its clock shows, for the rules that choose where to look."""

import math
from dataclasses import replace

from sfot.clock_log import ClockLog
from sfot.game import Clock
from sfot.segment_starts import SegmentStarts
from sfot.video import Frame, Unfetched

SEGMENT = 10


class TimelineTrack:
    """A frame's picture is its clock. The small rendition is too small to show the day."""

    def __init__(self, video, *, is_small):
        self._video, self._is_small = video, is_small
        self.has_cheap_first_keyframes = True
        self.lost = []  # spans that cannot be fetched
        self.looked_at = []

    def keyframes(self, start, end, *, cadence):
        return self.frames(math.ceil(start / cadence) * cadence, end, step=cadence)

    def keyframes_only(self, start, end, *, cadence):
        return self.keyframes(start, end, cadence=cadence)

    def frames(self, start, end, *, step):
        time = max(start, 0)
        while time < min(end, self._video.duration):
            self.looked_at.append(time)
            is_lost = any(first <= time < last for first, last in self.lost)
            yield Unfetched(start=time, end=time + step, reason="lost") if is_lost else Frame(time, self._clock(time))
            time += step

    def first_keyframe_at(self, time):
        return next(self.keyframes(time, time + 1, cadence=2), None)

    def fetch_spans(self, start, end):
        start, end = max(start, 0), min(end, self._video.duration)
        segments = range(int(start // SEGMENT), math.ceil(end / SEGMENT)) if start < end else ()
        return [(max(start, index * SEGMENT), min(end, (index + 1) * SEGMENT)) for index in segments]

    def prefetch_first_keyframes(self, _):
        pass

    prefetch_segment = prefetch_first_keyframes

    def _clock(self, time):
        shown = self._video.timeline[max(since for since in self._video.timeline if since <= time)]
        return shown and (replace(Clock(*shown), day=None) if self._is_small else Clock(*shown))


class TimelineVideo:
    """`timeline` maps each time to the (day, hour, wins, prestige) shown from then on, or to None for no clock.

    With `recorded`, it grows by a segment each time that it is waited for.
    """

    overdue_seconds = 0
    may_be_edited = False

    def __init__(self, timeline, seconds, *, recorded=None, cuts=(), one_rendition=False):
        self.timeline, self.cuts, self._seconds = timeline, cuts, seconds
        self.duration = seconds if recorded is None else recorded
        self.scout, self.reader = TimelineTrack(self, is_small=True), TimelineTrack(self, is_small=False)
        self.starts = SegmentStarts(self, 0, math.inf)
        self.logs = [ClockLog(track, self.starts, lambda frame: frame.picture) for track in (self.scout, self.reader)]
        if one_rendition:
            self.scout, self.logs[0] = self.reader, self.logs[1]

    @property
    def is_growing(self):
        return self.duration < self._seconds

    def wait_for_more(self):
        self.duration += SEGMENT
