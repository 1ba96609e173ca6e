"""Make streamers' previews in the background, one at a time."""

import logging
import threading

from bazaarghost_dagster.base.errors import GhostError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.catalog.preview import make_preview
from bazaarghost_dagster.stores import open_stores

log = logging.getLogger(__name__)

MAX_WAITING = 5


class Previews:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._waiting: set[str] = set()
        self._failures: dict[str, str] = {}
        self._admission, self._turn = threading.Lock(), threading.Lock()

    def start(self, streamer_id: str) -> None:
        with self._admission:
            if streamer_id in self._waiting:
                return
            if len(self._waiting) == MAX_WAITING:
                raise TransientError(f"{MAX_WAITING} previews are under way already. Try again when one is done.")
            self._waiting.add(streamer_id)
            self._failures.pop(streamer_id, None)
        threading.Thread(target=self._make, args=[streamer_id], daemon=True).start()

    def is_under_way(self, streamer_id: str) -> bool:
        return streamer_id in self._waiting

    def failure(self, streamer_id: str) -> str | None:
        return self._failures.get(streamer_id)

    def _make(self, streamer_id: str) -> None:
        try:
            with self._turn, open_stores(self._home) as stores:
                make_preview(stores, streamer_id)
        except GhostError as error:
            self._failures[streamer_id] = str(error)
        except Exception:
            log.exception("The preview of %s failed.", streamer_id)
            self._failures[streamer_id] = "It failed unexpectedly; see the console's log."
        finally:
            self._waiting.discard(streamer_id)
