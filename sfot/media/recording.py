"""How much of an HLS video there is. Once it is followed, that grows as its playlists are read again."""

import logging
import time

from sfot.errors import ErrorKind, SfotError
from sfot.media.http import Fetcher
from sfot.media.listing import Listing

log = logging.getLogger(__name__)

STALLED_SECONDS = 15 * 60  # without growing; then the video counts as it is
PATIENCE_SECONDS = 120  # a failure that goes on for longer is a lasting one
_USUAL_WAIT_SECONDS = 15  # between two segments, with room for jitter
_CATCH_UP_SECONDS = 45  # that one rendition may trail another
_MOST_POLLS_LEFT_OUT = 3
_UNEVEN_SECONDS = 1  # renditions do not cut their segments at quite the same times


class Recording:
    def __init__(self, scout: Listing, reader: Listing, fetcher: Fetcher, poll_seconds: float) -> None:
        self._scout, self._reader = scout, reader
        self._fetcher, self._poll_seconds = fetcher, poll_seconds
        # While recording, renditions grow one after the other; once finished, a short one has lost its end.
        self.duration = (max if self.finished else min)(scout.playlist.duration, reader.playlist.duration)
        self.is_growing = False  # true only while it is followed
        self._grew_at = self._next_poll = self._answered_at = time.monotonic()
        self._left_behind: set[Listing] = set()

    @property
    def finished(self) -> bool:
        return self._scout.playlist.finished and self._reader.playlist.finished

    @property
    def cuts(self) -> tuple[float, ...]:
        return self._scout.playlist.cuts

    @property
    def overdue_seconds(self) -> float:
        return max(0, time.monotonic() - self._grew_at - _USUAL_WAIT_SECONDS)

    def follow(self) -> None:
        self.is_growing = not self.finished
        self._answered_at = time.monotonic()

    def poll(self) -> None:
        """Wait until it is time, and read the scout's playlist. The others are read only when they are needed."""
        self._pause(self._next_poll - time.monotonic())
        self._next_poll = time.monotonic() + self._poll_seconds
        if not (error := _failure_to_refresh(self._scout)):
            self._answered_at = time.monotonic()
        elif time.monotonic() - self._answered_at > PATIENCE_SECONDS:
            raise SfotError(error.kind, str(error), transient=True)
        if self._reader is not self._scout and (self._scout.playlist.finished or self.overdue_seconds):
            _failure_to_refresh(self._reader)  # it may go on where the scout's has stopped
        longest = max(self._scout.playlist.duration, self._reader.playlist.duration)
        if longest > self.duration:
            self.duration, self._grew_at = longest, time.monotonic()
            self._next_poll = max(self._next_poll, self._grew_at + self._seconds_to_next_segment())
        has_stalled = not error and time.monotonic() - self._grew_at > STALLED_SECONDS
        self.is_growing = not (self.finished or has_stalled)

    def catch_up(self, listing: Listing, moment: float) -> None:
        """Have a rendition list the video up to `moment`. One that has failed to is not waited for again."""
        wanted, began = min(moment, self.duration), time.monotonic()
        if listing.playlist.finished or listing.playlist.duration >= wanted:
            return
        _failure_to_refresh(listing)
        while not listing.playlist.finished and listing.playlist.duration + _UNEVEN_SECONDS < wanted:
            if not self.is_growing or listing in self._left_behind or time.monotonic() - began > _CATCH_UP_SECONDS:
                self._left_behind.add(listing)
                return
            self._pause(self._poll_seconds)
            _failure_to_refresh(listing)
        self._left_behind.discard(listing)

    def waited_for_segment(self, end: float) -> bool:
        """A segment may be listed a moment before the CDN has it. False, at once, for one that is not new."""
        if is_new := self.is_growing and end > self.duration - _CATCH_UP_SECONDS:
            self._pause(self._poll_seconds)
        return is_new

    def _seconds_to_next_segment(self) -> float:
        """Half a poll less than the last one lasted, so that the polls settle around the moments when they appear."""
        segments = self._scout.playlist.segments
        length = segments[-1].end - segments[-1].start if segments else 0
        return min(length - self._poll_seconds / 2, _MOST_POLLS_LEFT_OUT * self._poll_seconds)

    def _pause(self, seconds: float) -> None:
        if self._fetcher.given_up.wait(max(0, seconds)):
            raise SfotError(ErrorKind.STOPPED, "stopped while waiting for more video", transient=True)


def _failure_to_refresh(listing: Listing) -> SfotError | None:
    try:
        listing.refresh()
    except SfotError as error:
        if error.kind is ErrorKind.UNAVAILABLE:
            raise
        log.info("the playlist could not be read: %s", error)
        return error
    return None
