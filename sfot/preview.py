"""Scans a window in short stretches, until the verdict on its plates is sure or the budget is spent."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from sfot.errors import ErrorKind, SfotError
from sfot.logs import failure_of
from sfot.media.http import Fetcher
from sfot.media.opened import SourceVideo
from sfot.media.sources import open_video
from sfot.profiles import Profile
from sfot.progress import cpu_seconds
from sfot.records import Detection, Gap, Result, Skipping, Still, Task
from sfot.samples import Sample, Verdict, is_legible
from sfot.scan import Scanner, Summary
from sfot.settings import Settings
from sfot.stills import still_of
from sfot.video import KEYFRAME_SECONDS, Frame, Position
from sfot.worker import failure_behind

_STRETCH_SECONDS = 240  # about a day of the game, and so a fight
_MOST_STRETCHES = 12
_MOST_SCOUTED_SECONDS = 420  # what the clock does not let us skip costs nearly all the CPU
# With what is being fetched ahead, the last plate and the frames, this stays under 30 MB.
_BUDGET_BYTES = 22_000_000
_BUDGET_WITHOUT_TRANSCODES = 300_000_000
_MOST_FRAMES, _FRAMES_OF_A_KIND = 9, 3

Stretch = tuple[float, float]


class Sampler:
    def __init__(self, settings: Settings, scanner: Callable[[], Scanner], fetcher: Fetcher) -> None:
        self._settings, self._scanner, self._fetcher = settings, scanner, fetcher

    def sample(self, task: Task) -> Sample:
        """A task that asks for an audit is scanned whole. A failure is the result's `error`."""
        cpu_before, bytes_before = cpu_seconds(), self._fetcher.fetched_bytes
        result = Result.of(task, status="complete")
        try:
            with open_video(task.source, self._settings, self._fetcher) as video:
                sample = self._sample(video, task, Sample(result=result), bytes_before)
        except Exception as error:
            sample = Sample(result=replace(result, status="failed", error=failure_of(error)))
        cpu, fetched = round(cpu_seconds() - cpu_before, 3), self._fetcher.fetched_bytes - bytes_before
        return _with(sample, cpu_seconds=cpu, fetched_bytes=fetched)

    def _sample(self, video: SourceVideo, task: Task, sample: Sample, bytes_before: int) -> Sample:
        start, end = task.start, min(task.end or math.inf, video.duration)
        if start >= end:
            raise SfotError(ErrorKind.UNAVAILABLE, f"the video ends before {start:g} s", transient=True)
        is_whole = task.skipping == "audit"
        budget = _BUDGET_WITHOUT_TRANSCODES if video.scout is video.reader else _BUDGET_BYTES
        last_byte = math.inf if is_whole else bytes_before + budget
        skipping: Skipping = "off" if video.may_be_edited or not self._settings.skip else task.skipping or "on"
        sample = _with(sample, skipping=skipping)
        waiting, scanned = [(start, end)] if is_whole else spread_stretches(start, end), list[Stretch]()
        shows_the_game = False
        while waiting and len(scanned) < _MOST_STRETCHES:
            # Where the game shows, it goes on nearby: fights in a row leave none out, and cost less.
            stretch = _nearest(waiting, scanned[-1]) if shows_the_game else waiting[0]
            waiting.remove(stretch)
            scanned.append(stretch)
            before, sample = sample, self._scan(video, task, *stretch, sample, last_byte)
            shows_the_game = _signs_of_the_game(sample) != _signs_of_the_game(before)
            scouted = sample.seconds - sample.result.skipped_seconds
            if sample.judgement().is_sure or self._fetcher.fetched_bytes > last_byte or scouted > _MOST_SCOUTED_SECONDS:
                break
        verdict, _, is_sure = sample.judgement()
        if verdict is not Verdict.READS_WELL:
            if sample.result.gaps and not is_sure:  # what was lost may be all that is wrong
                raise failure_behind(sample.result.gaps[0], video, "part of the sample could not be scanned")
            frames = sample.result.unseen_frames or tuple(_frames(video, sample, scanned))
            sample = replace(sample, frames=frames[:_MOST_FRAMES])
        in_order = tuple(sorted(sample.detections, key=lambda found: found.time))
        return _with(replace(sample, detections=in_order), detections=len(in_order), unseen_frames=())

    def _scan(
        self, video: SourceVideo, task: Task, start: float, end: float, sample: Sample, last_byte: float
    ) -> Sample:
        """The sample, with this stretch added."""
        profile, started_at = Profile.from_json(task.profile), task.recorded_at or video.info.started_at
        recorded_at = datetime.fromisoformat(started_at) if started_at else None
        reached, so_far = start, sample.result
        scan = self._scanner().scan
        for event in scan(video, start, end, profile=profile, recorded_at=recorded_at, skipping=so_far.skipping):
            if isinstance(event, Detection):
                sample = replace(sample, detections=(*sample.detections, event))
            elif isinstance(event, Gap):
                sample = _with(sample, status="gaps", gaps=(*sample.result.gaps, event))
            elif isinstance(event, Position):
                reached = event.time
            elif isinstance(event, Summary):
                reached = end
                sample = _with(sample, **{name: getattr(so_far, name) + more for name, more in _counts(event)})
            if self._fetcher.fetched_bytes > last_byte:
                break
        return replace(sample, seconds=sample.seconds + reached - start)


def spread_stretches(start: float, end: float) -> list[Stretch]:
    """The middle one first, as streams open with a waiting screen. Each lies far from the last, in case of a break."""
    count = max(1, round((end - start) / _STRETCH_SECONDS))
    length, golden_ratio = (end - start) / count, (1 + math.sqrt(5)) / 2
    order = sorted(range(count), key=lambda index: (index - count // 2) * golden_ratio % 1)
    return [(start + index * length, start + (index + 1) * length) for index in order]


def _nearest(stretches: list[Stretch], latest: Stretch) -> Stretch:
    return min(stretches, key=lambda each: abs(each[0] - latest[1]))


def _signs_of_the_game(sample: Sample) -> tuple[float, ...]:
    return len(sample.detections), len(sample.result.unseen_fights), sample.result.skipped_seconds


def _counts(summary: Summary) -> Iterator[tuple[str, object]]:
    for name in ("skipped_seconds", "skipping_would_miss", "fights_on_clock", "unseen_fights", "unseen_frames"):
        yield name, getattr(summary, name)


def _frames(video: SourceVideo, sample: Sample, stretches: list[Stretch]) -> Iterator[Still]:
    """Of the plates, the worst first, or else of whatever the channel shows."""
    plates = [found.time + KEYFRAME_SECONDS for found in sorted(sample.detections, key=is_legible)]
    # A segment's first keyframe is fetched by itself, and any other costs the segment up to it.
    spans = [span for first, last in stretches for span in video.reader.fetch_spans(first, last)[1:]]
    starts = [start for start, _ in spans[:: max(1, len(spans) // _FRAMES_OF_A_KIND)]]
    for time in plates[:1] or starts[:_FRAMES_OF_A_KIND]:
        if plates:
            frame = next(video.reader.keyframes(time - 0.5, time + KEYFRAME_SECONDS, cadence=KEYFRAME_SECONDS), None)
        else:
            frame = video.reader.first_keyframe_at(time)
        if isinstance(frame, Frame):
            yield still_of(frame)


def _with(sample: Sample, **fields: object) -> Sample:
    return replace(sample, result=replace(sample.result, **fields))  # type: ignore[arg-type]
