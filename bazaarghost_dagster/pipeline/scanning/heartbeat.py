"""Keep a lease alive while its worker runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.control import leases
from bazaarghost_dagster.stores.control.database import open_control


@contextmanager
def heartbeat(home: Home, lease_id: str, lease_seconds: float) -> Iterator[threading.Event]:
    """Yield an event that is set if the lease is lost."""
    lost, finished = threading.Event(), threading.Event()

    def beat() -> None:
        while not lost.is_set():
            # A new connection each time rides out a restart of Postgres.
            with suppress(TransientError), open_control(home) as control:
                if not leases.renew(control, lease_id, lease_seconds):
                    lost.set()
            if finished.wait(lease_seconds / 4):
                return

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield lost
    finally:
        finished.set()
        thread.join()
