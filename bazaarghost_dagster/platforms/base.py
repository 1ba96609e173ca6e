"""What the pipeline asks of a platform."""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import Availability, Streamer, Vod
from sfot.errors import ErrorKind
from sfot.media.address import Address
from sfot.records import VideoInfo

TIMEOUT_SECONDS = 5.0
PACE_SECONDS = 0.2
OUTAGES_IN_A_ROW = 3

Answer = TypeVar("Answer")


class PlatformError(TransientError):
    """A call failed. The default kind, `API_5XX`, also covers a reply that makes no sense."""

    refuses_credentials: ClassVar[bool] = False

    def __init__(self, message: str, kind: ErrorKind = ErrorKind.API_5XX, status: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status

    @property
    def is_outage(self) -> bool:
        """Whether the next call is likely to fail too, whatever it asks for."""
        return self.kind != ErrorKind.API_4XX or self.status in (401, 429)


@dataclass(frozen=True)
class Verdict:
    vod_id: str
    state: Availability
    reason: str
    auth_failed: bool = False

    @classmethod
    def unanswered(cls, vod_id: str, error: PlatformError) -> "Verdict":
        return cls(vod_id, "unknown", str(error), error.refuses_credentials)


class Platform(ABC):
    # Set where one service answers for every video, so that its silence deserves an alert.
    service_name: ClassVar[str | None] = None

    def __init__(self, home: Home) -> None:
        self.home = home

    @abstractmethod
    def vod_id(self, address: Address) -> str:
        """The same for every way of writing one video. Any but Twitch's starts with a prefix and a hyphen."""

    @abstractmethod
    def check(self, sources: Mapping[str, str]) -> Iterator[Verdict]:
        """One verdict for each VOD id. Only a definite answer says that a video is unavailable."""

    def describe(self, vod: Vod, info: VideoInfo) -> tuple[Vod, Streamer | None]:
        """Add what the platform knows of a video that the worker has probed, and find its channel."""
        return vod, None

    def watch_url(self, source: str) -> str:
        return source

    def moment_url(self, source: str, second: int) -> str | None:
        """A link that plays from that second, or None if there is no public one."""
        return f"{self.watch_url(source)}#t={second}"


class PacedService:
    """Spaces out the calls to one service, and makes no more once it looks down."""

    def __init__(self, pace: float) -> None:
        self._pace = pace
        self._next_call = 0.0
        self._outages = 0
        self._down: PlatformError | None = None

    def ask(self, call: Callable[..., Answer], *arguments: object) -> Answer | PlatformError:
        if self._down:
            return self._down
        time.sleep(max(0.0, self._next_call - time.monotonic()))
        self._next_call = time.monotonic() + self._pace
        try:
            answer = call(*arguments)
        except PlatformError as error:
            self._outages = self._outages + 1 if error.is_outage else 0
            if error.refuses_credentials:
                self._down = error
            elif self._outages == OUTAGES_IN_A_ROW:
                self._down = PlatformError(f"Not asked, after {OUTAGES_IN_A_ROW} failures in a row. {error}")
            return error
        self._outages = 0
        return answer


def short_digest(identity: str) -> str:
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:12]
