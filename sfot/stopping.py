"""A clean stop on SIGTERM and SIGINT: work ends at once, but no output line is cut short or left out."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from sfot.errors import ExitStatus


class Stopped(BaseException):
    """Not an `Exception`, so that no handler of failures takes it for one."""

    def __init__(self, received: signal.Signals) -> None:
        super().__init__(f"stopped by {received.name}")
        self.exit_status = ExitStatus.INTERRUPTED if received == signal.SIGINT else ExitStatus.TERMINATED


class _StopSignals:
    def __init__(self) -> None:
        self.received: signal.Signals | None = None
        self._at_once = False

    def listen(self) -> None:
        self.received = None
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)

    def check(self) -> None:
        if self.received:
            raise Stopped(self.received)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """Inside, a signal raises `Stopped` wherever the main thread is."""
        with self._mode(at_once=True):
            self.check()
            yield

    @contextmanager
    def held(self) -> Iterator[None]:
        """Inside, a signal is only noted, for the next `check` or `allowed`."""
        with self._mode(at_once=False):
            yield

    @contextmanager
    def _mode(self, *, at_once: bool) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():  # signals reach no other
            yield
            return
        before, self._at_once = self._at_once, at_once
        try:
            yield
        finally:
            self._at_once = before

    def _on_signal(self, number: int, _frame: FrameType | None) -> None:
        self.received = signal.Signals(number)
        if self._at_once:
            self._at_once = False  # a second signal must not cut the clean-up short
            self.check()


stop_signals = _StopSignals()
