"""Whether a channel's video may be skipped on the word of the game's clock. Audits check that, and turn it off."""

import zlib
from dataclasses import replace

from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.platforms.hls import without_secrets
from bazaarghost_dagster.stores.control import chunks, no_skipping
from bazaarghost_dagster.stores.control.incidents import SKIPPING_MISSED, close_incident, open_incident
from bazaarghost_dagster.stores.control.waiting_work import announce
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.records import Result, Task


def task_for(chunk: chunks.Chunk, audit_share: float) -> Task:
    if not chunk.may_skip:
        return replace(chunk.task, skipping="off")
    is_audited = chunk.must_audit or zlib.crc32(chunk.chunk_key.encode()) < audit_share * 2**32
    return replace(chunk.task, skipping="audit") if is_audited else chunk.task


def review(control: Connection, subject: str, name: str, result: Result) -> None:
    """Act on a scan of a streamer's video, or of a video without one, which is then its own `subject`."""
    if result.skipping_would_miss:
        no_skipping.set_skipping(control, subject, allowed=False)
        missed = f"{counted(len(result.skipping_would_miss), 'matchup')} in {without_secrets(result.source)}"
        message = f"{name}: skipping would have missed {missed}, the first at {result.skipping_would_miss[0]:.0f} s."
        open_incident(control, f"{SKIPPING_MISSED}:{subject}", message)
    # Also after a scan that was under way when skipping was turned off.
    if result.skipping != "off" and no_skipping.is_off(control, subject):
        chunks.requeue(control, chunks.with_skipped_seconds(control, subject))


def allow(control: Connection, subject: str, *, allowed: bool) -> int:
    """The operator's word. Returns how many chunks are queued to be scouted whole."""
    no_skipping.set_skipping(control, subject, allowed=allowed)
    close_incident(control, f"{SKIPPING_MISSED}:{subject}")
    announce(control, f"Skipping is {'on' if allowed else 'off'} for {subject}.", "streamers")
    return 0 if allowed else len(chunks.requeue(control, chunks.with_skipped_seconds(control, subject)))
