"""The times at which a video's segments begin. The clock is read there, since a first keyframe can be fetched alone."""

import math
from bisect import bisect_right
from itertools import pairwise

from sfot.game import SHORTEST_DAY_SECONDS
from sfot.video import Video

_CLOSEST_SECONDS = 4  # of shorter segments only some are used, so that they cost no more readings


class SegmentStarts:
    """Those of the scouted rendition from `start` to `end`. It keeps up with a video that grows."""

    def __init__(self, video: Video, start: float, end: float) -> None:
        self._video, self._start, self._end = video, start, end
        self._times: list[float] = []
        self._probe_times: set[float] = set()
        self._listed_for: tuple[float, bool] | None = None

    def between(self, start: float, end: float) -> list[float]:
        """After `start`, and up to `end`."""
        self._keep_up()
        return self._times[bisect_right(self._times, start) : bisect_right(self._times, end)]

    def is_probe_time(self, time: float) -> bool:
        """Skipping reads the clock here first. They lie as far apart as two readings can and still prove anything."""
        self._keep_up()
        return time in self._probe_times

    def _keep_up(self) -> None:
        video = self._video
        if self._listed_for == (video.duration, video.is_growing):
            return
        self._listed_for = video.duration, video.is_growing
        self._times, self._probe_times = [], set()
        spans = video.scout.fetch_spans(self._start, self._end)
        for begins, _ in spans[1:] if self._start > 0 else spans:  # the first span begins inside a segment
            if not self._times or begins - self._times[-1] >= _CLOSEST_SECONDS:
                self._times.append(begins)
        last_probe = -math.inf
        for time, following in pairwise([*self._times, video.duration if video.is_growing else math.inf]):
            if following - last_probe > SHORTEST_DAY_SECONDS:
                self._probe_times.add(last_probe := time)
