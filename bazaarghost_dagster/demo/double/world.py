"""What exists on the double: games, channels, broadcasts and VODs."""

import itertools
import math
import threading
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from bazaarghost_dagster.demo.double.clock import Clock
from bazaarghost_dagster.demo.double.media import listed_seconds
from bazaarghost_dagster.demo.double.quirks import Quirks

RETENTION_DAYS = {"partner": 60, "affiliate": 14, "": 7}
MutedName = Literal["muted", "unmuted"]


class Game(NamedTuple):
    id: str
    name: str


BAZAAR = Game("1700000001", "The Bazaar")
CHATTING = Game("11", "Just Chatting")


class Mute(NamedTuple):
    start: float
    end: float
    listed_as: MutedName


@dataclass(eq=False)
class Broadcast:
    id: str
    game: Game
    started_at: datetime
    viewers: int
    vod: "Vod | None" = None
    ended_at: datetime | None = None


@dataclass(eq=False)
class Channel:
    id: str
    login: str
    display_name: str
    broadcaster_type: str
    banned: bool = False
    lists_videos: bool = True
    broadcast: Broadcast | None = field(default=None, repr=False)
    vods: "list[Vod]" = field(default_factory=list, repr=False)


@dataclass(eq=False)
class Vod:
    id: str
    channel: Channel
    stream_id: str | None
    title: str
    created_at: datetime
    game: Game | None
    media: Path | None
    duration: float | None  # None while it is being recorded
    chapters: list[tuple[float, Game]] = field(default_factory=list)
    type: str = "archive"
    listed_from: datetime | None = None
    stopped_at: datetime | None = None  # set only for a VOD that the double saw being recorded
    deleted: bool = False
    subscriber_only: bool = False
    chapters_fail: bool = False
    games_are_blank: bool = False
    stated_seconds: int | None = None  # what the APIs say, if not what the playlist holds
    mutes: list[Mute] = field(default_factory=list)
    playlist_renamed: bool = False

    @property
    def url(self) -> str:
        return f"https://www.twitch.tv/videos/{self.id}"

    def mute(self, start: float, end: float, *, listed_as: MutedName = "muted", rename_playlist: bool = False) -> None:
        """From now on the segments that touch [start, end) exist only under their `-muted` names."""
        self.mutes.append(Mute(start, end, listed_as))
        self.playlist_renamed |= rename_playlist


class World:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.clock = Clock()
        self.quirks = Quirks()
        self.games = {game.id: game for game in (BAZAAR, CHATTING)}
        self.channels: dict[str, Channel] = {}
        self.vods: dict[str, Vod] = {}
        self.channel_ids = map(str, itertools.count(1001))
        self.stream_ids = map(str, itertools.count(320_000_000_001))
        self.vod_ids = map(str, itertools.count(2_900_000_001))

    def find_vod(self, vod_id: str) -> Vod | None:
        vod = self.vods.get(vod_id)
        return vod if vod and self.is_listed(vod) else None

    def is_listed(self, vod: Vod) -> bool:
        now = self.clock.now()
        kept = timedelta(days=RETENTION_DAYS[vod.channel.broadcaster_type])
        expired = self.quirks.vods_expire and vod.type == "archive" and now > vod.created_at + kept
        early = vod.listed_from is not None and now < vod.listed_from
        return not (vod.deleted or vod.channel.banned or expired or early)

    def recorded_seconds(self, vod: Vod) -> float:
        """How much of the VOD can be watched now: whole segments, and no more than its media holds."""
        so_far = max(0, (self.clock.now() - vod.created_at).total_seconds() - self.quirks.vod_lag_seconds)
        limit = so_far if vod.duration is None else vod.duration
        return listed_seconds(vod.media, limit) if vod.media else limit

    def reported_seconds(self, vod: Vod) -> int:
        if vod.stated_seconds is not None:
            return vod.stated_seconds
        if vod.stopped_at and self.quirks.finished_length_reads_zero:
            return 0
        return math.floor(self.recorded_seconds(vod) + 0.001)

    def playlist_is_open(self, vod: Vod) -> bool:
        lag = timedelta(seconds=self.quirks.playlist_lag_seconds)
        return vod.duration is None or (vod.stopped_at is not None and self.clock.now() < vod.stopped_at + lag)

    def looks_live(self, channel: Channel) -> bool:
        if channel.banned or not (broadcast := channel.broadcast):
            return False
        seen = self.clock.now() - timedelta(seconds=self.quirks.stream_status_lag_seconds)
        return broadcast.started_at <= seen and (broadcast.ended_at is None or seen < broadcast.ended_at)
