"""Twitch, behind the platforms' interface."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import Channel, Lookup, Span, Streamer, Vod
from bazaarghost_dagster.platforms import base
from bazaarghost_dagster.platforms.base import (
    ChannelPlatform,
    Listed,
    Pace,
    PacedService,
    PlatformError,
    Recording,
    Verdict,
)
from bazaarghost_dagster.platforms.twitch import chapters, playback
from bazaarghost_dagster.platforms.twitch.gql import Gql
from bazaarghost_dagster.platforms.twitch.helix import BATCH, Helix, batches
from bazaarghost_dagster.platforms.twitch.links import retention_days
from bazaarghost_dagster.platforms.twitch.models import User, Video
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from sfot.media.address import Address
from sfot.records import VideoInfo

GONE = "The VOD is gone from Twitch."


# A game's id never changes, so a process asks for it once. By server and name.
_game_ids: dict[tuple[str | None, str], str] = {}


class Twitch(ChannelPlatform):
    name, id_prefix, service_name = "twitch", "", "Twitch"
    listing_call, lookup_call = "listing", "chapters"
    has_chapters = True
    player_urls, avatar_urls = ("https://player.twitch.tv/",), ("https://static-cdn.jtvnw.net/",)
    pace = Pace(list_all_every=timedelta(hours=23, minutes=30))  # A live channel is also listed as it changes.

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.settings = home.settings(TwitchSettings)
        self._clients = ExitStack()

    @cached_property
    def helix(self) -> Helix:
        return self._clients.enter_context(Helix(self.settings, self.home.folder("twitch") / "token.json"))

    @cached_property
    def gql(self) -> Gql:
        return self._clients.enter_context(Gql(self.settings))

    def close(self) -> None:
        self._clients.close()

    @property
    def is_set_up(self) -> bool:
        return self.settings.has_credentials

    def game_id(self) -> str:
        if (key := (self.settings.base_url, self.settings.game_name)) not in _game_ids:
            _game_ids[key] = self.helix.game_id(self.settings.game_name)
        return _game_ids[key]

    def list_videos(self, channel: Channel, *, in_full: bool, since: datetime | None = None) -> Listed:
        return Listed(list(map(as_vod, self.helix.videos_of_user(channel.streamer_id, since=since))), since is None)

    def look_up(self, vod: Vod, *, is_all_wanted: bool = False, tries: int = 1) -> Lookup:
        return chapters.look_up(self.gql, vod.vod_id, vod.duration, None if is_all_wanted else self.game_id(), tries)

    def rough_spans(self, vod: Vod) -> Sequence[Span] | None:
        time.sleep(base.PACE_SECONDS)
        tries = chapters.TRIES_FOR_CHAPTERS  # so that the VOD's game stands in for missing chapters at once
        found = chapters.look_up(self.gql, vod.vod_id, vod.duration, self.game_id(), tries, measure=False)
        return found.segments.spans if found.segments.spans or found.certainty == "sure" else None

    def recording_of(self, vod: Vod) -> Recording | None:
        return playback.recording_of(self.gql, vod.vod_id)

    def vod_id(self, address: Address) -> str:
        return str(address.id)

    def describe(self, vod: Vod, info: VideoInfo) -> tuple[Vod, Streamer | None]:
        with Gql(self.settings) as gql:
            if (details := gql.video(vod.vod_id)) is None:
                raise PermanentError(f"Twitch does not know VOD {vod.vod_id}.")
            vod = replace(vod, title=details.title, started_at=details.created_at, expires=gql.expires(vod.vod_id))
        if details.owner is None:
            return vod, None
        return replace(vod, streamer_id=details.owner.id), as_streamer(details.owner)

    def check(self, sources: Mapping[str, str]) -> Iterator[Verdict]:
        # One malformed id would make Helix refuse its whole batch.
        malformed = [each for each in sources if not re.fullmatch(r"[0-9]{1,18}", each)]
        settled = {each: Verdict(each, "unknown", "This is not the id of a Twitch VOD.") for each in malformed}
        if self.settings.has_credentials:
            settled |= {each.vod_id: each for each in self._not_in_helix([i for i in sources if i not in settled])}
        yield from settled.values()
        yield from self._check_playback([each for each in sources if each not in settled])

    def _not_in_helix(self, ids: list[str]) -> Iterator[Verdict]:
        service = PacedService(pace=0)  # Helix's client keeps to the rate limit itself
        token_file = self.home.folder("twitch") / "token.json"
        with Helix(self.settings, token_file, timeout=base.TIMEOUT_SECONDS) as client:
            for batch in batches(ids, BATCH):
                found = service.ask(client.videos, batch)
                if isinstance(found, PlatformError):
                    yield from (Verdict.unanswered(each, found) for each in batch)
                else:
                    yield from (Verdict(each, "unavailable", GONE) for each in set(batch) - {v.id for v in found})

    def _check_playback(self, ids: list[str]) -> Iterator[Verdict]:
        """A failure here is unknown even for a VOD that exists, as that neither hides nor revives it."""
        gql, usher = PacedService(2 * base.PACE_SECONDS), PacedService(base.PACE_SECONDS)
        with Gql(self.settings, base.TIMEOUT_SECONDS) as client:

            def judge(vod_id: str, token: playback.Token | PlatformError | None) -> Verdict:
                if token is None and self.is_set_up:
                    return Verdict(vod_id, "unknown", "Helix has this VOD, but Twitch's GQL does not.")
                if token is None:
                    return Verdict(vod_id, "unavailable", GONE)
                if isinstance(token, PlatformError):
                    return Verdict.unanswered(vod_id, token)
                if not token.is_unrestricted:
                    master = usher.ask(playback.master_playlist, client, vod_id, token)
                    if isinstance(master, PlatformError):
                        return Verdict.unanswered(vod_id, master)
                    if master is None:
                        return Verdict(vod_id, "unavailable", "The VOD is subscriber-only.")
                return Verdict(vod_id, "available", "Twitch plays it.")

            for batch in batches(ids, playback.BATCH):
                found = gql.ask(playback.playback_tokens, client, batch)
                yield from (judge(each, found if isinstance(found, PlatformError) else found[each]) for each in batch)


def vod_url(vod_id: str) -> str:
    return f"https://www.twitch.tv/videos/{vod_id}"


def as_streamer(user: User) -> Streamer:
    days = retention_days(user.broadcaster_type)
    return Streamer(user.id, user.login, user.display_name, user.profile_image_url or None, days)


def as_vod(video: Video) -> Vod:
    url, expires = vod_url(video.id), video.type == "archive"
    return Vod(video.id, "twitch", video.user_id, url, video.title, video.created_at, video.duration, expires)
