"""Make streamers' previews in the background, one at a time."""

import logging
import threading

from bazaarghost_dagster.base.errors import GhostError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.catalog.preview import make_preview
from bazaarghost_dagster.stores import open_stores

log = logging.getLogger(__name__)

MAX_UNDER_WAY = 5


class Previews:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.under_way: set[str] = set()
        self.failures: dict[str, str] = {}
        self._starting, self._one_at_a_time = threading.Lock(), threading.Lock()

    def start(self, streamer_id: str) -> None:
        with self._starting:
            if streamer_id in self.under_way:
                return
            if len(self.under_way) == MAX_UNDER_WAY:
                raise TransientError(f"{MAX_UNDER_WAY} previews are under way already. Try again when one is done.")
            self.under_way.add(streamer_id)
            self.failures.pop(streamer_id, None)
        threading.Thread(target=self._make, args=[streamer_id], daemon=True).start()

    def _make(self, streamer_id: str) -> None:
        try:
            with self._one_at_a_time, open_stores(self._home) as stores:
                make_preview(stores, streamer_id)
        except GhostError as error:
            self.failures[streamer_id] = str(error)
        except Exception:
            log.exception("The preview of %s failed.", streamer_id)
            self.failures[streamer_id] = "It failed unexpectedly; see the console's log."
        finally:
            self.under_way.discard(streamer_id)
