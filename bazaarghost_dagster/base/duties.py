"""Call functions over and over, each on a thread of its own, so that one which hangs holds up no other."""

import logging
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


@contextmanager
def repeating(*duties: tuple[float, Callable[[], None]]) -> Iterator[None]:
    """Each comes with the seconds between its calls. They go on until the block ends."""
    ended = threading.Event()
    for seconds, duty in duties:
        threading.Thread(target=_repeat, args=(duty, seconds, ended), daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _repeat(duty: Callable[[], None], seconds: float, ended: threading.Event) -> None:
    """Whatever goes wrong, it is tried again. An outage is logged once."""
    problem = None
    while not ended.is_set():
        try:
            duty()
            problem = None
        except Exception as error:
            if problem != (problem := f"{type(error).__name__}: {error}".partition("\n")[0]) and not ended.is_set():
                log.warning("Housekeeping is held up. %s", problem)
        # Duties that kept in step would each need a connection of their own.
        ended.wait(seconds * random.uniform(0.95, 1.05))
