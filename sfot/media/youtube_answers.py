"""Asks YouTube about a video as rarely as may be, since it allows a guest about 300 an hour.

A run asks once for all of a video's chunks. Workers that share `SFOT_STATE` also share their answers and their pace.
"""

import fcntl
import io
import json
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Event
from typing import Any, TextIO

from sfot.errors import ErrorKind, SfotError
from sfot.settings import Settings

BURST = 5
_FOLDER = "youtube"  # in SFOT_STATE
SAVED_SECONDS = 4 * 3600  # the addresses in an answer last about six hours
_RENEWAL_SECONDS = 600  # a renewed address that is refused so soon has not expired

Info = dict[str, Any]
Extract = Callable[[], Info]


class Answers:
    """One run's. `extract` asks YouTube."""

    def __init__(self, settings: Settings) -> None:
        self._folder = settings.state and settings.state / _FOLDER
        self._interval = 3600 / settings.youtube_lookups_per_hour
        self._known: dict[str, Info | SfotError] = {}
        self._renewed_at: dict[str, float] = {}
        self._own_pace = io.StringIO()

    def recent(self, video_id: str, extract: Extract, given_up: Event) -> Info:
        if not (answer := self._known.get(video_id) or self._saved(video_id)):
            return self.fresh(video_id, extract, given_up)
        if isinstance(answer, SfotError):
            raise answer
        self._known[video_id] = answer
        return answer

    def renewed(self, video_id: str, extract: Extract, given_up: Event) -> Info:
        """After an address was refused. All formats expire together, so one new answer serves them all."""
        if time.monotonic() - self._renewed_at.get(video_id, -math.inf) < _RENEWAL_SECONDS:
            return self.recent(video_id, extract, given_up)
        self._renewed_at[video_id] = time.monotonic()
        return self.fresh(video_id, extract, given_up)

    def fresh(self, video_id: str, extract: Extract, given_up: Event) -> Info:
        while seconds := self._take_turn():
            if given_up.wait(seconds):
                raise SfotError(ErrorKind.STOPPED, "stopped while waiting to ask YouTube", transient=True)
        try:
            answer = self._known[video_id] = extract()
        except SfotError as error:
            if error.kind in (ErrorKind.API_4XX, ErrorKind.UNAVAILABLE):  # asking again would only prolong a block
                self._known[video_id] = error
            raise
        self._save(video_id, answer)
        return answer

    def _take_turn(self) -> float:
        """0 if it was taken, or else the seconds until the next. A worker that is killed meanwhile has spent none."""
        with self._pace() as pace:
            now, rested_at = time.time(), 0.0  # when a whole burst is allowed again
            pace.seek(0)
            with suppress(ValueError):
                rested_at = float(pace.read())
            owed = min(max(0, rested_at - now), BURST * self._interval)  # the clock may have been put back
            wait = max(0, owed - (BURST - 1) * self._interval)
            pace.seek(0)
            pace.truncate()
            pace.write(repr(now + owed + (0 if wait else self._interval)))
            return wait

    @contextmanager
    def _pace(self) -> Iterator[TextIO]:
        if not self._folder:
            yield self._own_pace
            return
        with _writing(self._folder), (self._folder / "pace").open("a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file

    def _saved(self, video_id: str) -> Info | None:
        for content in saved_answers(self._folder.parent, [video_id]).values() if self._folder else ():
            with suppress(ValueError):
                return dict(json.loads(content))
        return None

    def _save(self, video_id: str, answer: Info) -> None:
        if not self._folder:
            return
        with _writing(self._folder):
            for path in self._folder.glob("*.json"):
                with suppress(FileNotFoundError):  # another worker has removed it
                    if not _is_recent(path):
                        path.unlink()
            # Only its owner can read a temporary file, and the addresses are signed.
            with NamedTemporaryFile("w", dir=self._folder, suffix=".json", delete=False) as file:
                json.dump(answer, file)
            Path(file.name).replace(self._folder / f"{video_id}.json")


def saved_answers(state: Path, video_ids: Iterable[str]) -> dict[str, bytes]:
    """The recent ones' files, by their paths in `SFOT_STATE`."""
    files = {}
    for name in (f"{_FOLDER}/{video_id}.json" for video_id in video_ids):
        with suppress(OSError):
            if _is_recent(state / name):
                files[name] = (state / name).read_bytes()
    return files


def _is_recent(path: Path) -> bool:
    return abs(time.time() - path.stat().st_mtime) < SAVED_SECONDS


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise SfotError(ErrorKind.DEPENDENCY, f"SFOT_STATE: cannot write in {folder}: {error.strerror}") from None
