"""What becomes of a chunk after an attempt. Pure rules."""

from dataclasses import dataclass
from typing import Literal

from bazaarghost_dagster.base.backoff import backoff
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from sfot.errors import ErrorKind
from sfot.records import Failure

PAUSE_SECONDS = 300
# A bug in the worker, or one stretch that the CDN refuses, is no reason to give up on the rest of a video.
_ABOUT_THE_VIDEO = (ErrorKind.UNAVAILABLE, ErrorKind.DECODE, ErrorKind.USAGE)


@dataclass(frozen=True)
class Verdict:
    state: Literal["pending", "done", "failed"]
    failures: int
    delay: float = 0
    park_vod: bool = False


def judge(
    failure: Failure | None, has_gaps: bool, earlier_failures: int, settings: SchedulingSettings, *, was_whole: bool
) -> Verdict:
    """`was_whole` says that the lake holds a complete earlier scan. Giving up on a rescan leaves such a chunk done."""
    if failure is None and not has_gaps:
        return Verdict("done", 0)
    if failure and failure.kind in (ErrorKind.STOPPED, ErrorKind.DEPENDENCY):
        # Neither says anything about the chunk.
        return Verdict("pending", earlier_failures)
    failures = earlier_failures + 1
    is_hopeless = failure is not None and not failure.transient and failure.kind in _ABOUT_THE_VIDEO
    if is_hopeless or failures >= settings.max_attempts:
        return Verdict("done" if was_whole else "failed", failures, park_vod=is_hopeless)
    return Verdict("pending", failures, backoff(failures, settings.retry_seconds, settings.retry_cap_seconds))
