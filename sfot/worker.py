"""Scans chunks one after another, and keeps what they share: the scanner, the connections and the last video."""

import gc
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cache, partial
from typing import TYPE_CHECKING

from sfot.chunk import ROUNDING_SECONDS, Chunk, merge_gaps, seconds_in
from sfot.errors import ErrorKind, SfotError
from sfot.logs import current_chunk
from sfot.media.address import parse_source
from sfot.media.http import Fetcher
from sfot.media.opened import SourceVideo
from sfot.media.recording import PATIENCE_SECONDS
from sfot.media.sources import open_video
from sfot.memory import release_free_memory
from sfot.output import OutputError
from sfot.profiles import Profile
from sfot.progress import cpu_seconds
from sfot.records import NOT_RECORDED_YET, Detection, Gap, Result, Skipping, Task
from sfot.settings import Settings
from sfot.stopping import Stopped, stop_signals
from sfot.tasks import check_window
from sfot.times import LONGEST_VIDEO_SECONDS
from sfot.video import MAX_LEAD, Position, recorded_past

if TYPE_CHECKING:
    from sfot.scan import Scanner

_LOOK_BACK_SECONDS = 30  # behind its position, a scan or the next one will hardly read anything again
_POLLS_BETWEEN_OPENINGS = 4  # each opening asks Twitch for a token


def shared_scanner(settings: Settings) -> "Callable[[], Scanner]":
    """Makes the scanner when it is first called, which fails if something it needs is not installed."""

    @cache
    def scanner() -> "Scanner":
        from sfot.scan import Scanner

        return Scanner(settings)

    return scanner


class Worker:
    """One that `follows` waits for a growing video, and has its thread and its `fetcher` to itself."""

    def __init__(
        self, settings: Settings, scanner: "Callable[[], Scanner]", fetcher: Fetcher, *, follows: bool = False
    ) -> None:
        self._settings, self._scanner, self._fetcher, self._follows = settings, scanner, fetcher, follows
        self._video_stack = ExitStack()
        self._reusable: tuple[str, SourceVideo] | None = None
        self._cpu_seconds = time.thread_time if follows else cpu_seconds
        self._cpu_billed, self._bytes_billed = 0.0, 0  # the first chunk pays for the start-up
        self._was_stopped = False

    def close(self) -> None:
        self._video_stack.close()

    def run(self, chunk: Chunk) -> Result:
        current_chunk.set(chunk.label)
        chunk.began = time.monotonic()
        failure = None
        try:
            chunk.note(source=parse_source(chunk.task.source).location)
            if self._follows:
                self._fetcher.given_up = chunk.ended
                self._scan(chunk)
            else:
                with chunk.progress, stop_signals.allowed():
                    self._scan(chunk)
        except (BrokenPipeError, OutputError):
            raise
        except (Exception, Stopped) as error:
            failure = chunk.failure_of(error)
        self._bill(chunk)
        result = chunk.finish(failure, quietly=self._was_stopped)
        is_stopped = result.error is not None and result.error.kind is ErrorKind.STOPPED
        self._was_stopped = is_stopped and not self._follows  # a signal stops every later chunk too
        if (result.error and not is_stopped) or (result.gaps and not self._follows):
            self._reusable = None
        current_chunk.set(None)
        return result

    def _scan(self, chunk: Chunk) -> None:
        task = chunk.task
        check_window(task)
        profile = Profile.from_json(task.profile)
        video = self._open(chunk)
        chunk.note(renditions={"scout": video.scout.name, "read": video.reader.name})
        if video.is_growing:
            chunk.note(end=task.end)
        for _ in recorded_past(video, task.start, task.start):
            self._bill(chunk)
        scan_end = task.end or LONGEST_VIDEO_SECONDS if video.is_growing else self._cut_window(chunk, video)
        if scan_end > task.start:
            self._scan_window(chunk, video, profile, scan_end)
            scan_end = self._cut_window(chunk, video)  # the video may have ended on the way
            if chunk.gaps and seconds_in(merge_gaps(chunk.gaps)) >= scan_end - task.start - ROUNDING_SECONDS:
                raise failure_behind(chunk.gaps[-1], video, "nothing could be scanned")
            chunk.progress.advance(scan_end, scan_end)
            chunk.progress.report()
        else:
            chunk.note(**vars(self._scanner().empty_summary()))
        if not video.finished:
            chunk.gaps += _not_recorded(video.duration, task.start, chunk.result.end or task.start)

    def _scan_window(self, chunk: Chunk, video: SourceVideo, profile: Profile, end: float) -> None:
        task = chunk.task
        recorded_at = _date(task.recorded_at or video.info.started_at)
        chunk.progress.report()
        chunk.note(skipping=self._skipping(task))
        scan = partial(self._scanner().scan, profile=profile, recorded_at=recorded_at, skipping=chunk.result.skipping)
        stop_signals.check()  # some libraries swallow any exception while they load
        for event in scan(video, task.start, end):
            if isinstance(event, Detection):
                chunk.tell(event)
            elif isinstance(event, Gap):
                chunk.gaps.append(event)
            elif isinstance(event, Position):
                chunk.progress.advance(event.time, end)
                if self._follows:
                    video.forget_before(event.time - _LOOK_BACK_SECONDS)
            else:
                chunk.note(**vars(event))
            if self._follows:
                self._bill(chunk)  # it may be ended from outside at any moment
            if chunk.ended.is_set():
                raise SfotError(ErrorKind.STOPPED, "stopped", transient=True)
            stop_signals.check()

    def _bill(self, chunk: Chunk) -> None:
        cpu, fetched = self._cpu_seconds(), self._fetcher.fetched_bytes
        chunk.cpu_seconds += cpu - self._cpu_billed
        chunk.fetched_bytes += fetched - self._bytes_billed
        self._cpu_billed, self._bytes_billed = cpu, fetched

    def _skipping(self, task: Task) -> Skipping:
        if not self._settings.skip:
            return "off"
        return task.skipping or ("audit" if self._settings.audit else "on")

    def _open(self, chunk: Chunk) -> SourceVideo:
        """A growing playlist that is not being followed is read anew for each chunk."""
        location, video = self._reusable or (None, None)
        if video:
            gc.collect()  # The last scan's parts refer to each other, and hold decoded frames.
            release_free_memory()
        if not (video and location == chunk.result.source and (video.finished or self._follows)):
            self._reusable = None
            self._video_stack.close()
            video = self._open_patiently(chunk)
            self._reusable = chunk.result.source, video
        if self._follows:
            video.follow()
        return video

    def _open_patiently(self, chunk: Chunk) -> SourceVideo:
        """A stream that has only just begun may have no playlist yet."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return self._video_stack.enter_context(open_video(chunk.result.source, self._settings, self._fetcher))
            except SfotError as error:
                may_pass = self._follows and error.transient and time.monotonic() < deadline
                if not may_pass or chunk.ended.wait(_POLLS_BETWEEN_OPENINGS * self._settings.poll_seconds):
                    raise

    def _cut_window(self, chunk: Chunk, video: SourceVideo) -> float:
        """Note the end to report, and give the end of what can be scanned now."""
        start, end, duration = chunk.task.start, chunk.task.end, video.duration
        if video.finished:
            if start >= duration and chunk.label is None:
                raise SfotError(ErrorKind.USAGE, f"the start ({start:g} s) is past the video's end ({duration:g} s)")
            end = max(start, duration if end is None else min(end, duration))
            chunk.note(end=end, video_seconds=duration)
            return end
        if start >= duration and not self._follows:
            message = f"nothing is recorded after {duration:g} s yet, and the window starts at {start:g} s"
            raise SfotError(ErrorKind.UNAVAILABLE, message, transient=True)
        # What begins in a growing video's last seconds may not be on screen yet.
        end = max(start, duration - MAX_LEAD) if end is None else end
        chunk.note(end=end)
        return min(end, duration)


def failure_behind(gap: Gap, video: SourceVideo, summary: str) -> SfotError:
    """The error for a window that is lost to gaps, of the same kind as their cause."""
    cause = video.scout.last_error or video.reader.last_error or SfotError(ErrorKind.DECODE, gap.reason)
    return SfotError(cause.kind, f"{summary}: {cause}", transient=cause.transient)


def _not_recorded(duration: float, start: float, end: float) -> list[Gap]:
    """What the end of a growing video leaves open in a window."""
    first = max(start, duration if end - duration > ROUNDING_SECONDS else duration - MAX_LEAD)
    return [Gap(start=first, end=end, reason=NOT_RECORDED_YET)] if end - first > ROUNDING_SECONDS else []


def _date(text: str | None) -> datetime | None:
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise SfotError(ErrorKind.USAGE, f"recorded_at must be an ISO 8601 time, not {text!r}") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
