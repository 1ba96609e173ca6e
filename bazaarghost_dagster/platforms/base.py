"""What the pipeline asks of a platform."""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import ClassVar, TypeVar

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.links import at_second
from bazaarghost_dagster.base.records import Availability, Channel, Lookup, Span, Streamer, Vod
from bazaarghost_dagster.platforms.settings import watch_url
from sfot.errors import ErrorKind
from sfot.media.address import Address
from sfot.media.renditions import Rendition
from sfot.records import Platform as PlatformName
from sfot.records import VideoInfo

TIMEOUT_SECONDS = 5.0
PACE_SECONDS = 0.2
OUTAGES_IN_A_ROW = 3

Answer = TypeVar("Answer")


class PlatformError(TransientError):
    """A call failed. The default kind, `API_5XX`, also covers a reply that makes no sense. It quotes no secret."""

    def __init__(self, message: str, kind: ErrorKind = ErrorKind.API_5XX, status: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status

    @property
    def is_outage(self) -> bool:
        """Whether the next call is likely to fail too, whatever it asks for."""
        return self.kind != ErrorKind.API_4XX or self.status in (401, 429)


class CredentialsRefused(PlatformError):
    """They are wrong, or a token was refused as soon as it was issued."""


@dataclass(frozen=True)
class Verdict:
    vod_id: str
    state: Availability
    reason: str
    auth_failed: bool = False

    @classmethod
    def unanswered(cls, vod_id: str, error: PlatformError) -> "Verdict":
        return cls(vod_id, "unknown", str(error), isinstance(error, CredentialsRefused))


class Platform(ABC):
    name: ClassVar[PlatformName]
    # Its ids begin with this and a hyphen. Twitch's alone are bare numbers.
    id_prefix: ClassVar[str]
    # Set where one service answers for every video, so that its silence deserves an alert.
    service_name: ClassVar[str | None] = None
    # Whether it tells which game is played when. If not, a video counts as the game throughout.
    has_chapters: ClassVar[bool] = False
    is_scanned_only_here: ClassVar[bool] = False  # and never on Cloud Run
    has_own_setup: ClassVar[bool] = False  # its videos need a package or a setting that no other's do
    # Where the site may load its player and its channels' avatars from.
    player_urls: ClassVar[tuple[str, ...]] = ()
    avatar_urls: ClassVar[tuple[str, ...]] = ()

    def __init__(self, home: Home) -> None:
        self.home = home

    @abstractmethod
    def vod_id(self, address: Address) -> str:
        """The same for every way of writing one video."""

    @abstractmethod
    def check(self, sources: Mapping[str, str]) -> Iterator[Verdict]:
        """One verdict for each VOD id. Only a definite answer says that a video is unavailable."""

    def describe(self, vod: Vod, info: VideoInfo) -> tuple[Vod, Streamer | None]:
        """Add what the platform knows of a video that the worker has probed, and find its channel."""
        return vod, None

    def moment_url(self, source: str, second: int) -> str | None:
        """A link that plays from that second, or None if there is no public one."""
        return at_second(self.name, watch_url(self.home, self.name, source), second)


@dataclass(frozen=True)
class Pace:
    """How much a platform may be asked."""

    list_all_every: timedelta
    list_newest_every: timedelta | None = None  # by the clock, so that a late turn does not put off the next
    # With a limit, none is spent on a video past its streamer's age limit.
    lookups_per_run: int | None = None
    # After so many calls fail in a row, the platform itself is down, and the rest can wait for the next run.
    failures_in_an_outage: int = 10
    # How long it is left alone once it has turned us away.
    rest: timedelta = timedelta(0)


@dataclass(frozen=True)
class Listed:
    vods: list[Vod]
    is_whole: bool
    streamer: Streamer | None = None  # where the listing tells of them too


@dataclass(frozen=True)
class Recording:
    """What anyone can play of a video."""

    seconds: float
    finished: bool
    smallest: Rendition | None = None  # where the platform tells


class ChannelPlatform(Platform):
    """One whose channels can be vetted. Close it after listing or looking up."""

    pace: ClassVar[Pace]
    # What its listings and its lookups are called in the keys of incidents.
    listing_call: ClassVar[str]
    lookup_call: ClassVar[str]
    # What the operator can do when it turns us away, if it ever does.
    turned_away_advice: ClassVar[str | None] = None

    @abstractmethod
    def list_videos(self, channel: Channel, *, in_full: bool, since: datetime | None = None) -> Listed:
        """Those that may show the game. The two limits only save work, so it may give more than they ask for."""

    @abstractmethod
    def look_up(self, vod: Vod, *, is_all_wanted: bool = False, tries: int = 1) -> Lookup:
        """Its stretches of the game. Raises a `TransientError` if there is no answer."""

    def rough_spans(self, vod: Vod) -> Sequence[Span] | None:
        """As `look_up` would find them, but cheaply enough for a mere count. None where it does not tell."""
        return [Span(0, vod.duration)]

    def recording_of(self, vod: Vod) -> Recording | None:
        """None if the video is withheld."""
        return Recording(vod.duration, finished=True)

    @classmethod
    def wants_title(cls, channel: Channel, title: str) -> bool:
        return True

    def with_known(self, listed: Vod, known: Vod) -> Vod:
        """What to store of a video that is listed again."""
        return listed

    @property
    def is_set_up(self) -> bool:
        """False while it lacks credentials that it needs."""
        return True

    @classmethod
    def list_link(cls, text: str) -> str | None:
        """The usual spelling of a link to one of its channels or lists, or None for any other text."""
        return None

    @classmethod
    def is_playlist(cls, link: str) -> bool:
        """Whether a `list_link` names only some of a channel's videos."""
        return False

    @classmethod
    def followed_links(cls, channel: Channel) -> list[str]:
        return channel.followed_lists

    def find_channel(self, link: str) -> tuple[Streamer, str]:
        """The owner of a `list_link`, and a link to the same list that cannot change hands."""
        raise NotImplementedError

    @classmethod
    def is_turned_away(cls, failure: str) -> bool:
        """Whether a failure's message says that it serves us nothing for now."""
        return False

    def close(self) -> None:
        return None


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
            if isinstance(error, CredentialsRefused):
                self._down = error
            elif self._outages == OUTAGES_IN_A_ROW:
                self._down = PlatformError(f"Not asked, after {OUTAGES_IN_A_ROW} failures in a row. {error}")
            return error
        self._outages = 0
        return answer


def short_digest(identity: str) -> str:
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:12]
