"""The double as a test or the demo drives it."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

from bazaarghost_dagster.demo.double import discord, player, push, youtube
from bazaarghost_dagster.demo.double.clock import timestamp
from bazaarghost_dagster.demo.double.eventsub import EventSub
from bazaarghost_dagster.demo.double.faults import Faults
from bazaarghost_dagster.demo.double.gql import Gql
from bazaarghost_dagster.demo.double.helix import Helix
from bazaarghost_dagster.demo.double.hls import CDN_HOST, Cdn, Usher
from bazaarghost_dagster.demo.double.media import MASTER, listed_seconds
from bazaarghost_dagster.demo.double.messages import Service
from bazaarghost_dagster.demo.double.oauth import CLIENT_ID, CLIENT_SECRET, OAuth
from bazaarghost_dagster.demo.double.server import Exchange, Server
from bazaarghost_dagster.demo.double.subscriptions import Subscriptions
from bazaarghost_dagster.demo.double.world import BAZAAR, Broadcast, Channel, Game, Vod, World

EVENTSUB_SECRET = "double-eventsub-secret"


class TwitchDouble:
    """Serves from the moment it is made until `close`, or the end of its `with` block."""

    def __init__(self, port: int = 0) -> None:
        self._world = world = World()
        self.clock, self.quirks, self.faults = world.clock, world.quirks, Faults()
        self._oauth, self._player, self.youtube = OAuth(world), player.Player(world), youtube.YouTube()
        self.discord, self.push = discord.DiscordService(), push.PushService()
        services: dict[str, Service] = {
            discord.HOST: self.discord,
            push.HOST: self.push,
            "id.twitch.tv": self._oauth,
            "gql.twitch.tv": Gql(world),
            "usher.ttvnw.net": Usher(world),
            CDN_HOST: Cdn(world),
            player.WATCH_HOST: self._player,
            player.EMBED_HOST: self._player,
            player.AVATAR_HOST: player.avatar,
            youtube.HOST: self.youtube,
            youtube.MEDIA_HOST: self.youtube,
        }
        # The port is claimed before EventSub starts its thread, so that a taken one leaves nothing behind.
        self._server = Server(port, services, self.faults)
        self.base_url = self._server.base_url
        self.eventsub = EventSub()
        services["api.twitch.tv"] = Helix(world, self._oauth, Subscriptions(world, self.eventsub).routes())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.eventsub.stop()
        self._server.stop()
        self._player.close()

    def environment(self) -> dict[str, str]:
        return {
            "TWITCH_BASE_URL": self.base_url,
            "YOUTUBE_BASE_URL": self.base_url,
            "TWITCH_CLIENT_ID": CLIENT_ID,
            "TWITCH_CLIENT_SECRET": CLIENT_SECRET,
            "TWITCH_EVENTSUB_SECRET": EVENTSUB_SECRET,
        }

    def messaging_environment(self) -> dict[str, str]:
        """The same server stands in for Discord and a push service."""
        return self.discord.environment(self.base_url) | {"PUSH_BASE_URL": self.base_url}

    def requests(self, host: str | None = None, path: str = "") -> list[Exchange]:
        """The latest exchanges, oldest first, with that host and with `path` anywhere in their path."""
        return [each for each in self._server.log.copy() if host in (None, each.host) and path in each.path]

    def revoke_tokens(self) -> None:
        self._oauth.tokens.clear()

    def add_channel(
        self, login: str, *, display_name: str | None = None, broadcaster_type: str = "affiliate"
    ) -> Channel:
        with self._world.lock:
            channel = Channel(next(self._world.channel_ids), login.lower(), display_name or login, broadcaster_type)
            self._world.channels[channel.id] = channel
        return channel

    def rename(self, channel: Channel, login: str) -> None:
        channel.login, channel.display_name = login.lower(), login

    def ban(self, channel: Channel) -> None:
        """The user and their VODs vanish, and their subscriptions are revoked."""
        channel.banned = True
        for subscription in list(self.eventsub.subscriptions):
            if subscription.user_id == channel.id and subscription.is_active:
                self.eventsub.revoke(subscription, "user_removed")

    def add_vod(
        self,
        channel: Channel,
        media: Path | None = None,
        *,
        duration: float | None = None,
        game: Game | None = BAZAAR,
        chapters: Sequence[tuple[float, Game]] = (),
        created_at: datetime | None = None,
        title: str | None = None,
        type: str = "archive",
        subscriber_only: bool = False,
        id: str | None = None,
    ) -> Vod:
        """A finished VOD, by default one that ended an hour ago. Without media it can be listed but not played."""
        if duration is None:
            duration = math.inf if media else 3600
        length = listed_seconds(Path(media), duration) if media else duration
        with self._world.lock:
            vod = Vod(
                id=id or next(self._world.vod_ids),
                channel=channel,
                stream_id=next(self._world.stream_ids) if type == "archive" else None,
                title=title or f"A run with {channel.display_name}",
                created_at=created_at or self.clock.now().replace(microsecond=0) - timedelta(seconds=length + 3600),
                game=chapters[0][1] if chapters else game,
                media=Path(media) if media else None,
                duration=duration,
                chapters=list(chapters),
                type=type,
                subscriber_only=subscriber_only,
            )
            self._know(vod.game, *(each for _, each in chapters))
            self._world.vods[vod.id] = vod
            channel.vods.append(vod)
        return vod

    def delete_vod(self, vod: Vod) -> None:
        vod.deleted = True

    def restore_vod(self, vod: Vod) -> None:
        vod.deleted = False

    def hls_url(self, vod: Vod) -> str:
        """The VOD's master playlist, for use as a plain HLS source."""
        return f"{self.base_url}/{CDN_HOST}/{vod.id}/{MASTER}"

    def go_live(
        self,
        channel: Channel,
        media: Path | None = None,
        *,
        game: Game = BAZAAR,
        started_ago: float = 0,
        listed_after: float = 0,
        store_vod: bool = True,
        viewers: int = 100,
    ) -> Vod | None:
        """Start a stream. Its VOD grows with the clock, and is unknown to everyone for `listed_after` seconds."""
        with self._world.lock:
            self._know(game)
            started = self.clock.now() - timedelta(seconds=started_ago)
            channel.broadcast = broadcast = Broadcast(next(self._world.stream_ids), game, started, viewers)
            if store_vod:
                self._record(channel, broadcast, media, started, listed_after)
        self.eventsub.notify("stream.online", channel, id=broadcast.id, type="live", started_at=timestamp(started))
        return broadcast.vod

    def restart(
        self, channel: Channel, media: Path | None = None, *, same_stream_id: bool = False, listed_after: float = 0
    ) -> Vod:
        """A quick reconnection: a new VOD begins, while the channel stays live and no event is sent."""
        with self._world.lock:
            broadcast = self._stop_recording(channel)
            if not same_stream_id:
                broadcast.id, broadcast.started_at = next(self._world.stream_ids), self.clock.now()
            return self._record(channel, broadcast, media, self.clock.now(), listed_after)

    def change_game(self, channel: Channel, game: Game) -> None:
        with self._world.lock:
            self._know(game)
            broadcast = channel.broadcast
            if broadcast and not broadcast.ended_at and broadcast.game != game:
                if vod := broadcast.vod:
                    position = (self.clock.now() - vod.created_at).total_seconds()
                    vod.chapters = [*(vod.chapters or [(0, broadcast.game)]), (math.floor(position), game)]
                broadcast.game = game
        details = {"category_id": game.id, "category_name": game.name, "content_classification_labels": []}
        self.eventsub.notify("channel.update", channel, title=game.name, language="en", **details)

    def go_offline(self, channel: Channel) -> None:
        """End the stream. Its VOD keeps the whole segments recorded so far."""
        with self._world.lock:
            self._stop_recording(channel).ended_at = self.clock.now()
        self.eventsub.notify("stream.offline", channel)

    def add_youtube_video(self, video_id: str, state: youtube.State = "public", *, title: str = "A video") -> str:
        """Add a video or change its state, and return its URL."""
        self.youtube.videos[video_id] = youtube.YouTubeVideo(video_id, title, state)
        return f"https://www.youtube.com/watch?v={video_id}"

    def _know(self, *games: Game | None) -> None:
        self._world.games.update({game.id: game for game in games if game})

    def _record(
        self, channel: Channel, broadcast: Broadcast, media: Path | None, start: datetime, listed_after: float
    ) -> Vod:
        vod = self.add_vod(channel, media, game=broadcast.game, created_at=start)
        vod.stream_id, vod.duration = broadcast.id, None
        vod.listed_from = self.clock.now() + timedelta(seconds=listed_after)
        broadcast.vod = vod
        return vod

    def _stop_recording(self, channel: Channel) -> Broadcast:
        if not channel.broadcast or channel.broadcast.ended_at:
            raise ValueError(f"{channel.login} is not live")
        if vod := channel.broadcast.vod:
            vod.duration, vod.stopped_at = self._world.recorded_seconds(vod), self.clock.now()
        return channel.broadcast
