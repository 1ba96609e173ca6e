"""Run tasks: each becomes detection and progress lines and, whatever happens, exactly one result."""

import logging
import time
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from sfot import WORKER_VERSION
from sfot.errors import EmblemsUnreadable, ErrorKind, SfotError
from sfot.logs import current_chunk, failure_of, log_failure
from sfot.media.address import parse_source
from sfot.media.http import Fetcher
from sfot.media.opened import SourceVideo
from sfot.media.sources import open_video
from sfot.output import Output, OutputError
from sfot.progress import ProgressReporter, cpu_seconds, peak_rss_mb
from sfot.records import Detection, Failure, Gap, Result, Skipping, Task, profile_digest
from sfot.settings import Settings
from sfot.stopping import Stopped, stop_signals
from sfot.tasks import check_window

if TYPE_CHECKING:
    from sfot.scan import Scanner

log = logging.getLogger(__name__)

NOT_RECORDED_YET = "not recorded yet"
_ROUNDING_SECONDS = 0.05


@dataclass
class _Tally:
    """What is known of a chunk so far; a failure at any point can be reported from it."""

    source: str
    end: float | None = None
    detections: int = 0
    gaps: list[Gap] = field(default_factory=list)
    renditions: dict[str, str] = field(default_factory=dict)
    skipping: Skipping = "off"
    skipped_seconds: float = 0
    skipping_would_miss: tuple[float, ...] = ()
    unfinished_fights: int = 0
    unfetched_results: int = 0
    video_seconds: float | None = None


class Worker:
    """Holds what chunks share: the scanner, the connections and rate limits, and the last video.

    `listed` tells the chunks of a list, whose lines carry their id, from the one window of a plain run.
    """

    def __init__(self, settings: Settings, output: Output, profile: dict[str, Any] | None, *, listed: bool) -> None:
        self._profile = profile
        self._settings = settings
        self._output = output
        self._listed = listed
        self._fetcher = Fetcher(settings)
        self._scanner: Scanner | None = None
        self._video_stack = ExitStack()
        self._reusable: tuple[str, SourceVideo] | None = None
        self._cpu_billed = 0.0  # the first chunk pays for the start-up
        self._stop_logged = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._video_stack.close()
        self._fetcher.close()

    def run(self, task: Task) -> Result:
        has_own_profile = bool(task.profile)
        task = task if has_own_profile else replace(task, profile=self._profile)
        chunk = task.id if self._listed else None
        current_chunk.set(chunk)
        began, fetched_before = time.monotonic(), self._fetcher.fetched_bytes
        tally, failure = _Tally(source=task.source), None
        with ProgressReporter(self._output, chunk, task.start) as progress:
            try:
                tally.source = parse_source(task.source).location
                with stop_signals.allowed():
                    self._scan(task, chunk, tally, progress)
            except (BrokenPipeError, OutputError):
                raise
            except (Exception, Stopped) as error:
                failure = failure_of(error)
                if self._listed and isinstance(error, EmblemsUnreadable):
                    # It will work once the folder is there. Only the default profile's stops every task.
                    kind = ErrorKind.USAGE if has_own_profile else ErrorKind.DEPENDENCY
                    failure = replace(failure, kind=kind, transient=has_own_profile)
        if failure or tally.gaps:
            self._reusable = None
        gaps = merge_gaps(tally.gaps)
        cpu_before, self._cpu_billed = self._cpu_billed, cpu_seconds()
        result = Result(
            chunk=chunk,
            status="failed" if failure else "gaps" if gaps else "complete",
            source=tally.source,
            start=task.start,
            end=tally.end,
            detections=tally.detections,
            gaps=gaps,
            error=failure,
            worker_version=WORKER_VERSION,
            profile_digest=profile_digest(task.profile),
            renditions=tally.renditions,
            skipping=tally.skipping,
            skipped_seconds=tally.skipped_seconds,
            skipping_would_miss=tally.skipping_would_miss,
            unfinished_fights=tally.unfinished_fights,
            unfetched_results=tally.unfetched_results,
            video_seconds=tally.video_seconds,
            fetched_bytes=self._fetcher.fetched_bytes - fetched_before,
            cpu_seconds=round(self._cpu_billed - cpu_before, 3),
            wall_seconds=round(time.monotonic() - began, 3),
            peak_rss_mb=peak_rss_mb(),
        )
        self._output.write(result)
        self._log_outcome(failure, gaps)
        current_chunk.set(None)
        return result

    def prepare(self) -> "Scanner":
        """Make the scanner, once. That fails if something it needs is not installed."""
        from sfot.scan import Scanner

        self._scanner = self._scanner or Scanner(self._settings)
        return self._scanner

    def _scan(self, task: Task, chunk: str | None, tally: _Tally, progress: ProgressReporter) -> None:
        from sfot.profiles import Profile
        from sfot.sightings import Position

        check_window(task)
        profile = Profile.from_json(task.profile)
        video = self._open(tally.source)
        tally.renditions = {"scout": video.scout.name, "read": video.reader.name}
        tally.video_seconds = round(video.duration, 3) if video.info.finished else None
        tally.end, scan_end = self._cut_window(task, video)
        if scan_end <= task.start:
            return
        recorded_at = _date(task.recorded_at or video.info.started_at)
        progress.report()
        tally.skipping = self._skipping(task, video)
        scan = partial(self.prepare().scan, profile=profile, recorded_at=recorded_at, skipping=tally.skipping)
        for event in scan(video, task.start, scan_end):
            if isinstance(event, Detection):
                with stop_signals.held():
                    self._output.write(replace(event, chunk=chunk))
                    tally.detections += 1
            elif isinstance(event, Gap):
                if (first := max(event.start, task.start)) < (last := min(event.end, scan_end)):
                    tally.gaps.append(replace(event, start=first, end=last))
            elif isinstance(event, Position):
                progress.advance(event.time, scan_end)
            else:
                tally.skipped_seconds, tally.skipping_would_miss = event.skipped_seconds, event.skipping_would_miss
                tally.unfinished_fights, tally.unfetched_results = event.unfinished_fights, event.unfetched_results
            stop_signals.check()
        if tally.gaps and _seconds(merge_gaps(tally.gaps)) >= scan_end - task.start - _ROUNDING_SECONDS:
            raise failure_behind(tally.gaps[-1], video, "nothing could be scanned")
        if not video.info.finished:
            tally.gaps += _not_recorded(video.duration, task.start, tally.end)
        progress.advance(scan_end, scan_end)
        progress.report()

    def _skipping(self, task: Task, video: SourceVideo) -> Skipping:
        # A cut can hide a fight between two readings.
        if not self._settings.skip or video.may_be_edited:
            return "off"
        return task.skipping or ("audit" if self._settings.audit else "on")

    def _open(self, location: str) -> SourceVideo:
        if self._reusable and self._reusable[0] == location:
            return self._reusable[1]
        self._reusable = None
        self._video_stack.close()
        video = self._video_stack.enter_context(open_video(location, self._settings, self._fetcher))
        if video.info.finished:  # a growing playlist is read anew for each chunk
            self._reusable = location, video
        return video

    def _cut_window(self, task: Task, video: SourceVideo) -> tuple[float, float]:
        """The end to report, and the end of what can be scanned now."""
        duration = round(video.duration, 3)
        if task.start >= duration:
            if not video.info.finished:
                message = f"nothing is recorded after {duration:g} s yet, and the window starts at {task.start:g} s"
                raise SfotError(ErrorKind.UNAVAILABLE, message, transient=True)
            if not self._listed:
                raise SfotError(
                    ErrorKind.USAGE, f"the start ({task.start:g} s) is past the video's end ({duration:g} s)"
                )
            return task.start, task.start
        if video.info.finished:
            end = duration if task.end is None else min(task.end, duration)
            return end, end
        from sfot.sightings import MAX_LEAD

        # What begins in a growing video's last seconds may not be on screen yet.
        end = max(task.start, duration - MAX_LEAD) if task.end is None else task.end
        return end, min(end, duration)

    def _log_outcome(self, failure: Failure | None, gaps: tuple[Gap, ...]) -> None:
        if failure:
            if not self._stop_logged:
                log_failure(failure)
            self._stop_logged |= failure.kind is ErrorKind.STOPPED
        elif gaps:
            log.warning("%g s were not scanned, first at %g s: %s", _seconds(gaps), gaps[0].start, gaps[0].reason)


def failure_behind(gap: Gap, video: SourceVideo, summary: str) -> SfotError:
    """The error for a window that is lost to gaps, of the same kind as their cause."""
    cause = video.scout.last_error or video.reader.last_error or SfotError(ErrorKind.DECODE, gap.reason)
    return SfotError(cause.kind, f"{summary}: {cause}", transient=cause.transient)


def _not_recorded(duration: float, start: float, end: float) -> list[Gap]:
    """What the end of a growing video leaves open in a window."""
    from sfot.sightings import MAX_LEAD

    first = duration if end - duration > _ROUNDING_SECONDS else max(start, duration - MAX_LEAD)
    return [Gap(start=first, end=end, reason=NOT_RECORDED_YET)] if end - first > _ROUNDING_SECONDS else []


def merge_gaps(gaps: Iterable[Gap]) -> tuple[Gap, ...]:
    """Sorted and disjoint. Gaps that touch become one if their reason is the same."""
    merged: list[Gap] = []
    for gap in sorted(gaps, key=lambda gap: (gap.start, -gap.end)):
        start, end = round(gap.start, 3), round(gap.end, 3)
        if merged and start <= merged[-1].end + _ROUNDING_SECONDS:
            if gap.reason == merged[-1].reason:
                merged[-1] = replace(merged[-1], end=max(end, merged[-1].end))
                continue
            start = merged[-1].end
        if end > start:
            merged.append(Gap(start=start, end=end, reason=gap.reason))
    return tuple(merged)


def _seconds(gaps: Iterable[Gap]) -> float:
    return sum(gap.end - gap.start for gap in gaps)


def _date(text: str | None) -> datetime | None:
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise SfotError(ErrorKind.USAGE, f"recorded_at must be an ISO 8601 time, not {text!r}") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
