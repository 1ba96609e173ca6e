"""One task's lines: detections, progress and, whatever happens, exactly one result."""

import logging
import threading
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sfot import WORKER_VERSION
from sfot.errors import EmblemsUnreadable, ErrorKind
from sfot.logs import current_chunk, failure_of, log_failure
from sfot.output import Output
from sfot.progress import ProgressReporter, peak_rss_mb
from sfot.records import Detection, Failure, Gap, Record, Result, Task, profile_digest
from sfot.stopping import stop_signals

log = logging.getLogger(__name__)

ROUNDING_SECONDS = 0.05


class Chunk:
    """Holds what is known so far, so that any thread can end it at any point. No line follows its result.

    `listed` tells the chunks of a list, whose lines carry their id, from the one window of a plain run.
    """

    def __init__(self, task: Task, output: Output, default_profile: dict[str, Any] | None, *, listed: bool) -> None:
        self._has_own_profile = bool(task.profile)
        self.task = task if task.profile else replace(task, profile=default_profile)
        self.label = task.id if listed else None
        self.result = Result(
            chunk=self.label,
            status="failed",
            source=task.source,
            start=task.start,
            end=None,
            worker_version=WORKER_VERSION,
            profile_digest=profile_digest(self.task.profile),
        )
        self.gaps: list[Gap] = []
        self.began: float | None = None
        self.cpu_seconds, self.fetched_bytes = 0.0, 0
        self.progress = ProgressReporter(self._write, self.label, task.start)
        self.ended = threading.Event()
        self._output = output
        self._lock = threading.RLock()
        self._matchup_times: set[float] = set()

    def note(self, **fields: Any) -> None:
        """Set fields of the result."""
        with self._lock:
            if not self.ended.is_set():
                self.result = replace(self.result, **fields)

    def tell(self, detection: Detection) -> None:
        with stop_signals.held(), self._lock:
            self._write(replace(detection, chunk=self.label))
            self._matchup_times.add(detection.time)

    def failure_of(self, error: BaseException) -> Failure:
        failure = failure_of(error)
        if self.label is None or not isinstance(error, EmblemsUnreadable):
            return failure
        # The task will work once the folder is there. Only the default profile's folder stops every task.
        if self._has_own_profile:
            return replace(failure, transient=True)
        return replace(failure, kind=ErrorKind.DEPENDENCY)

    def finish(self, failure: Failure | None, *, quietly: bool = False) -> Result:
        """Only the first call counts."""
        with self._lock:
            if not self.ended.is_set():
                gaps = merge_gaps(self.gaps)
                self.note(
                    status="failed" if failure else "gaps" if gaps else "complete",
                    detections=len(self._matchup_times),
                    gaps=gaps,
                    error=failure,
                    fetched_bytes=self.fetched_bytes,
                    cpu_seconds=round(self.cpu_seconds, 3),
                    wall_seconds=round(time.monotonic() - self.began, 3) if self.began else 0,
                    peak_rss_mb=peak_rss_mb(),
                )
                self.ended.set()
                self._output.write(self.result)
                if not quietly:
                    self._log_outcome()
            return self.result

    def _write(self, record: Record) -> None:
        with self._lock:
            if not self.ended.is_set():
                self._output.write(record)

    def _log_outcome(self) -> None:
        before, gaps = current_chunk.set(self.label), self.result.gaps
        if self.result.error:
            log_failure(self.result.error)
        elif gaps:
            log.warning("%g s were not scanned, first at %g s: %s", seconds_in(gaps), gaps[0].start, gaps[0].reason)
        current_chunk.reset(before)


def merge_gaps(gaps: Iterable[Gap]) -> tuple[Gap, ...]:
    """Sorted and disjoint. Gaps that touch become one if their reason is the same."""
    merged: list[Gap] = []
    for gap in sorted(gaps, key=lambda gap: (gap.start, -gap.end)):
        start, end = round(gap.start, 3), round(gap.end, 3)
        if merged and start <= merged[-1].end + ROUNDING_SECONDS:
            if gap.reason == merged[-1].reason:
                merged[-1] = replace(merged[-1], end=max(end, merged[-1].end))
                continue
            start = merged[-1].end
        if end > start:
            merged.append(Gap(start=start, end=end, reason=gap.reason))
    return tuple(merged)


def seconds_in(gaps: Iterable[Gap]) -> float:
    return sum(gap.end - gap.start for gap in gaps)
