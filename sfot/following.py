"""`sfot run --follow`: takes tasks as they arrive, and scans each source on a thread of its own as it grows."""

import faulthandler
import logging
import os
import select
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import Any

from sfot.chunk import Chunk
from sfot.errors import ErrorKind, SfotError
from sfot.logs import failure_of
from sfot.media.address import parse_source
from sfot.media.http import Fetcher
from sfot.memory import keep_large_blocks_apart, release_free_memory
from sfot.output import Output, OutputError
from sfot.records import Failure, Task
from sfot.settings import Settings
from sfot.stopping import stop_signals
from sfot.tasks import Stop, parse_order
from sfot.worker import Worker, shared_scanner

log = logging.getLogger(__name__)

PROGRESS_SECONDS = 10.0
IDLE_SECONDS = 60.0  # a video with no task left stays open so long
MAX_LINE_BYTES = 1_000_000
MAX_SOURCES = 500
_MORE_RETRIES = 4  # each doubles the wait, so that by default a download is tried for a minute
_OPENINGS_PER_POLL = 6  # by default, a new video every half second
_TICK_SECONDS = 0.25
_EXIT_SECONDS = 2


def follow(descriptor: int, settings: Settings, output: Output, profile: dict[str, Any] | None) -> None:
    """Obey the lines of a file descriptor until it closes."""
    keep_large_blocks_apart()
    faulthandler.enable(all_threads=False)
    with closing(_Follower(settings, output, profile)) as follower:
        for line in _arriving_lines(descriptor):
            stop_signals.check()
            if line.strip():
                follower.obey(line)
            follower.tend()


def _arriving_lines(descriptor: int) -> Iterator[bytes]:
    """An empty line stands for a moment in which none came."""
    begun = b""
    while True:
        if select.select([descriptor], [], [], _TICK_SECONDS)[0]:
            if not (block := os.read(descriptor, 1 << 16)):
                yield begun
                return
            *lines, begun = (begun + block).split(b"\n")
            begun = begun[: MAX_LINE_BYTES + 1]
            yield from lines
        yield b""


class _Follower:
    def __init__(self, settings: Settings, output: Output, profile: dict[str, Any] | None) -> None:
        # Nothing lies ahead of a growing video to prefetch, and without it a task's CPU is that of one thread.
        self._settings = settings.model_copy(update={"prefetch": 0, "retries": settings.retries + _MORE_RETRIES})
        self._output, self._profile = output, profile
        self._fetcher = Fetcher(self._settings)
        self._scanner = shared_scanner(self._settings)
        with suppress(SfotError):  # every task will report it
            self._scanner()
        self._chunks: dict[str, Chunk] = {}
        self._lock = threading.Lock()
        self._queues: dict[str, SimpleQueue[Chunk | None]] = {}  # by source; None ends its thread
        self._threads: list[threading.Thread] = []
        self._output_error: Exception | None = None
        self._reported_at = self._next_opening = time.monotonic()

    def obey(self, line: bytes) -> None:
        try:
            if len(line) > MAX_LINE_BYTES:
                raise ValueError(f"longer than {MAX_LINE_BYTES // 10**6} MB")
            order = parse_order(line)
            chunk = self._chunks.get(order.id)
            if isinstance(order, Task) and chunk and not chunk.ended.is_set():
                raise ValueError(f"the id {order.id!r} is in use")
        except ValueError as error:
            log.warning("skipped a line of the task list: %s", error)
            return
        if not isinstance(order, Stop):
            self._start(order)
        elif chunk:
            chunk.finish(_stopped("stopped on request"))

    def tend(self) -> None:
        if self._output_error:
            raise self._output_error
        if time.monotonic() - self._reported_at >= PROGRESS_SECONDS:
            self._reported_at = time.monotonic()
            self._chunks = {name: chunk for name, chunk in self._chunks.items() if not chunk.ended.is_set()}
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            for chunk in self._chunks.values():
                chunk.progress.report()
            release_free_memory()

    def close(self) -> None:
        """The results are written from here, since a source's thread may be stuck in a download."""
        try:
            for chunk in self._chunks.values():
                chunk.finish(_stopped("stopped as the task list closed"), quietly=True)
        finally:
            for chunk in self._chunks.values():
                chunk.ended.set()
            with self._lock:
                for queue in self._queues.values():
                    queue.put(None)
            deadline = time.monotonic() + _EXIT_SECONDS
            for thread in self._threads:
                thread.join(max(0, deadline - time.monotonic()))
            self._fetcher.close()

    def _start(self, task: Task) -> None:
        chunk = self._chunks[task.id] = Chunk(task, self._output, self._profile, listed=True)
        try:
            source = parse_source(task.source).location
            with self._lock:
                if source not in self._queues:
                    self._add_source(source)
                self._queues[source].put(chunk)
        except SfotError as error:
            chunk.finish(failure_of(error))

    def _add_source(self, source: str) -> None:
        if len(self._queues) >= MAX_SOURCES:
            raise SfotError(ErrorKind.USAGE, f"at most {MAX_SOURCES} videos are followed at once", transient=True)
        self._queues[source] = SimpleQueue()
        # Many that caught up at the same moment would only queue for the CPU, each holding its pictures.
        begins = max(time.monotonic(), self._next_opening)
        self._next_opening = begins + self._settings.poll_seconds / _OPENINGS_PER_POLL
        self._threads.append(threading.Thread(target=self._serve, args=[source, begins], name="source", daemon=True))
        self._threads[-1].start()

    def _serve(self, source: str, begins: float) -> None:
        try:
            with closing(Worker(self._settings, self._scanner, self._fetcher.branch(), follows=True)) as worker:
                while chunk := self._next_chunk(source):
                    if not chunk.ended.wait(max(0, begins - time.monotonic())):
                        _run_under_its_id(worker, chunk)
        except (BrokenPipeError, OutputError) as error:
            self._output_error = error

    def _next_chunk(self, source: str) -> Chunk | None:
        queue = self._queues[source]
        with suppress(Empty):
            return queue.get(timeout=IDLE_SECONDS)
        with self._lock:
            if queue.empty():
                del self._queues[source]
                return None
        return queue.get()


def _run_under_its_id(worker: Worker, chunk: Chunk) -> None:
    """A decoder's crash ends every task. The stack that is then printed names this one, as `in task ID`."""

    def run() -> None:
        worker.run(chunk)

    run.__code__ = run.__code__.replace(co_name=f"task {chunk.task.id}")
    run()


def _stopped(message: str) -> Failure:
    return failure_of(SfotError(ErrorKind.STOPPED, message, transient=True))
