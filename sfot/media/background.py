"""Downloads that go on while the search works."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(load: Callable[[], T]) -> Future[T]:
    """On a daemon thread: an executor's threads are waited for at exit, and a stalled download would delay a stop."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(load())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="prefetch", daemon=True).start()
    return future
