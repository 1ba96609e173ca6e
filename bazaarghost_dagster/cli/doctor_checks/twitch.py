"""One real call to each part of Twitch's APIs, through the clients that the pipeline uses."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import cached_property
from urllib.parse import urljoin

import httpx

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted, duration
from bazaarghost_dagster.cli.doctor_checks.findings import Broken, Doubtful, Finding, Skipped, check, needed
from bazaarghost_dagster.platforms.base import CredentialsRefused, PlatformError
from bazaarghost_dagster.platforms.twitch import playback
from bazaarghost_dagster.platforms.twitch.calls import unexpected
from bazaarghost_dagster.platforms.twitch.gql import Gql
from bazaarghost_dagster.platforms.twitch.helix import Helix
from bazaarghost_dagster.platforms.twitch.models import Stream, Video
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.platforms.twitch.subscriptions import WORKING, webhook
from bazaarghost_dagster.platforms.twitch.tokens import AppToken
from sfot.media.playlist import MediaPlaylist, parse_playlist

_VODS_TRIED = 5
_SHORTEST_VOD_SECONDS = 30
_STREAMS_TRIED = 3
_USUAL_LAG_SECONDS = 120
_CDN_CALL = "Twitch's CDN"
_UNKNOWN_VOD = "99999999999"
_NO_GAME, _NO_LISTING = "It needs the game's id.", "It needs a VOD of the game."
_NO_VOD = "It needs a VOD: --video names one."
_NO_CREDENTIALS = "TWITCH_CLIENT_ID and TWITCH_CLIENT_SECRET are not set."


def _api_changed(module: str) -> str:
    return f"Try again later. If the answer stays, Twitch has changed: upgrade, or adapt platforms/twitch/{module}.py."


class TwitchChecks:
    """Each check uses what the earlier ones found, and is skipped if one that it needs has failed."""

    def __init__(self, home: Home, vod_id: str | None) -> None:
        self._home = home
        self._chosen_id = vod_id
        self._stack = ExitStack()
        self._helix: Helix | None = None
        self._why_no_helix = "It needs a token."
        self._game_id: str | None = None
        self._listed: list[Video] = []
        self._live: list[Stream] = []
        self._is_playable = False
        self._token: playback.Token | None = None
        self.vod_id = vod_id

    def findings(self) -> Iterator[Finding]:
        with self._stack:
            yield from (each() for each in (self._oauth, self._game, self._streams, self._videos_of_game))
            yield from (each() for each in (self._channel, self._videos_by_id, self._subscriptions, self._live_lag))
            yield from (each() for each in (self._playback_token, self._usher, self._byte_range, self._chapters))

    @property
    def _settings(self) -> TwitchSettings:
        return self._home.settings(TwitchSettings)

    @cached_property
    def _gql(self) -> Gql:
        return self._stack.enter_context(Gql(self._settings))

    def _client(self) -> Helix:
        return needed(self._helix, self._why_no_helix)

    @check(
        "Twitch OAuth",
        "POST id.twitch.tv/oauth2/token gives an access_token and its expires_in.",
        "Check that this machine can reach id.twitch.tv over HTTPS.",
    )
    def _oauth(self) -> str:
        settings, remedy = self._settings, "Copy both from your application at https://dev.twitch.tv/console/apps."
        if not (settings.client_id or settings.client_secret):
            self._why_no_helix = _NO_CREDENTIALS
            raise Skipped(_NO_CREDENTIALS)
        if not settings.has_credentials:
            raise Broken("Only one of TWITCH_CLIENT_ID and TWITCH_CLIENT_SECRET is set.", remedy)
        try:
            AppToken(self._gql.client, settings, None).renew()
        except CredentialsRefused as error:
            raise Broken(str(error), remedy) from None
        self._helix = self._stack.enter_context(Helix(settings))
        return f"Got a token{' from TWITCH_BASE_URL, not from Twitch' if settings.base_url else ''}."

    @check("Helix game", "GET /games?name= finds the game by its title.", _api_changed("helix"))
    def _game(self) -> str:
        try:
            self._game_id = self._client().game_id(self._settings.game_name)
        except PlatformError as error:
            if error.status == 200 and not error.is_outage:
                raise Broken(str(error), "Set TWITCH_GAME_NAME to the category's title on Twitch.") from None
            raise
        return f"{self._settings.game_name} has the id {self._game_id}."

    @check("Helix streams", "GET /streams?game_id= lists streams with their user and game.", _api_changed("helix"))
    def _streams(self) -> str:
        self._live = self._client().streams(game_id=needed(self._game_id, _NO_GAME))
        return f"{counted(len(self._live), 'stream')} live now."

    @check("Helix videos of the game", "GET /videos?game_id= lists recent archives.", _api_changed("helix"))
    def _videos_of_game(self) -> str:
        videos = self._client().videos_of_game(needed(self._game_id, _NO_GAME))
        self._listed = [video for video in videos if video.duration >= _SHORTEST_VOD_SECONDS][:_VODS_TRIED]
        self.vod_id = self.vod_id or next((video.id for video in self._listed), None)
        if not videos:
            remedy = "Streamers are still discovered while live. A proxy that adds Accept-Language empties this list."
            raise Doubtful("The list is empty.", remedy)
        return f"{counted(len(videos), 'archive')}."

    @check(
        "Helix channel",
        "GET /users knows a VOD's owner, and GET /videos?user_id= lists that VOD with its stream_id.",
        _api_changed("helix"),
    )
    def _channel(self) -> str:
        helix, video = self._client(), needed(self._listed, _NO_LISTING)[0]
        if not helix.users(ids=[video.user_id]):
            raise Broken(f"/users leaves out {video.user_id}, the owner of VOD {video.id}.")
        archives = {each.id: each for each in helix.videos_of_user(video.user_id)}
        if video.id not in archives:
            raise Doubtful(f"VOD {video.id} is not among the {len(archives)} archives of {video.user_login}.")
        if not archives[video.id].stream_id:
            raise Broken(f"VOD {video.id} has no stream_id, by which a live stream's VOD is found.")
        return f"{video.user_login} has {counted(len(archives), 'archive')}."

    @check(
        "Helix videos by id",
        "GET /videos?id= returns a VOD that exists, and 404 or an empty list for one that does not.",
        _api_changed("helix"),
    )
    def _videos_by_id(self) -> str:
        helix, video = self._client(), needed(self._listed, _NO_LISTING)[0]
        if [each.id for each in helix.videos([video.id, _UNKNOWN_VOD])] != [video.id]:
            raise Broken(f"Asked for {video.id} and the made-up {_UNKNOWN_VOD}, it did not return just the first.")
        if helix.videos([_UNKNOWN_VOD]):
            raise Broken(f"It returned a video for the made-up id {_UNKNOWN_VOD}.")
        return "It tells a VOD that exists from one that is gone."

    @check(
        "EventSub subscriptions",
        "GET /eventsub/subscriptions lists ours as enabled.",
        "Mend the callback, if its check fails too. Subscriptions are renewed every hour.",
    )
    def _subscriptions(self) -> str:
        helix = self._client()
        if not (self._settings.eventsub_callback and self._settings.eventsub_secret):
            raise Skipped("EventSub is not set up.")
        listed = helix.subscriptions()
        ours = Counter(each.status for each in listed if each.callback == webhook(self._settings)[0])
        told = ", ".join(f"{amount} {status}" for status, amount in sorted(ours.items())) or "None yet"
        if ours.keys() - WORKING:
            raise Broken(f"{told}.")
        if others := len(listed) - ours.total():
            remedy = "They will be replaced. If another installation made them, give each its own Twitch application."
            raise Doubtful(f"{told}, and {others} for another callback.", remedy)
        return f"{told}."

    @check(
        "Live VOD lag",
        f"A stream's VOD can be read to within {_USUAL_LAG_SECONDS} s of the present.",
        "Followers hear of a fight that much later. Check this machine's clock, by which the lag is measured.",
    )
    def _live_lag(self) -> str:
        streams = needed(self._live, "It needs a live stream of the game.")[:_STREAMS_TRIED]
        lags = [lag for lag in map(self._lag_of, streams) if lag is not None]
        # A stream that dropped out for a while has a VOD that is shorter by as much, so the least lag is the true one.
        lag = min(needed(lags, "No stream that was tried has a VOD that anyone can watch."))
        found = f"{duration(lag)} behind, at the least of {counted(len(lags), 'stream')}."
        if not 0 <= round(lag) <= _USUAL_LAG_SECONDS:
            raise Doubtful(found)
        return found

    def _lag_of(self, stream: Stream) -> float | None:
        videos = self._client().videos_of_user(stream.user_id, since=stream.started_at - timedelta(hours=1))
        if video := next((each for each in videos if each.stream_id == stream.id), None):
            recording = playback.recording_of(self._gql, video.id)
            if recording and not recording.finished:
                return (datetime.now(UTC) - video.created_at).total_seconds() - recording.seconds
        return None

    @check("Playback token", "GQL gives a signed token for a VOD, without a login.", _api_changed("playback"))
    def _playback_token(self) -> str:
        listed = [] if self._chosen_id else [video.id for video in self._listed]
        ids = listed or [needed(self.vod_id, _NO_VOD)]
        answers = playback.playback_tokens(self._gql, ids)
        tokens = {vod_id: token for vod_id, token in answers.items() if isinstance(token, playback.Token)}
        if not tokens:
            raise Broken(str(answers[ids[0]] or f"GQL knows no VOD {ids[0]}."))
        self.vod_id = max(tokens, key=lambda vod_id: tokens[vod_id].is_unrestricted)
        self._token = tokens[self.vod_id]
        return f"Got one for VOD {self.vod_id}."

    @check("Usher", "GET usher.ttvnw.net/vod/v2/ID.m3u8 answers the token with a playlist.", _api_changed("playback"))
    def _usher(self) -> str:
        vod_id, token = needed(self.vod_id, _NO_VOD), needed(self._token, "It needs a playback token.")
        if playback.master_playlist(self._gql, vod_id, token) is None:
            raise Doubtful(f"VOD {vod_id} is for subscribers only.", "Name a public VOD with --video.")
        self._is_playable = True
        return "It serves the master playlist."

    @check(
        "CDN byte ranges",
        "Asked for part of a segment, Twitch's CDN answers HTTP 206 with just that part.",
        "Check that this machine may reach Twitch's CDN, and any proxy on the way.",
    )
    def _byte_range(self) -> str:
        gql, vod_id = self._gql, needed(self.vod_id, _NO_VOD)
        held = playback.recording_of(gql, vod_id) if self._is_playable else None
        url = needed(held.smallest if held else None, "It needs a playlist.").url
        if not isinstance(playlist := parse_playlist(gql.get(_CDN_CALL, url).content, url), MediaPlaylist):
            raise Skipped("It needs a playlist of segments.")
        urls = (urljoin(playlist.url, playlist.segments[number].media.uri) for number in range(len(playlist.segments)))
        # A muted segment may be listed under a name that is refused.
        url = needed(next((each for each in urls if "muted." not in each), None), "It needs a segment.")
        part, whole = gql.get(_CDN_CALL, url, headers={"Range": "bytes=100-199"}), gql.get(_CDN_CALL, url)
        if not part.is_success:
            raise unexpected(_CDN_CALL, part)
        if part.status_code != httpx.codes.PARTIAL_CONTENT:
            remedy = "Scans still work, with several times the traffic. A proxy may be dropping the header `Range`."
            raise Doubtful(f"Asked for 100 bytes, it sent {len(part.content):,}, with HTTP {part.status_code}.", remedy)
        if part.content != whole.content[100:200]:
            raise Broken("It sent other bytes than those asked for.")
        return "It honours them."

    @check("GQL chapters", "GQL gives a VOD's length and chapters, with Helix's game ids.", _api_changed("gql"))
    def _chapters(self) -> str:
        vod_id = needed(self.vod_id, _NO_VOD)
        if (details := self._gql.video(vod_id)) is None:
            raise Broken(f"It answers null for VOD {vod_id}.")
        if not details.has_chapters:
            raise Broken(f"It answers null for the chapters of VOD {vod_id}.")
        games = ", ".join(dict.fromkeys(f"{each.game_name} ({each.game_id})" for each in details.chapters))
        if not self._chosen_id and self._game_id not in (each.game_id for each in details.chapters):
            raise Broken(f"Helix lists VOD {vod_id} under game {self._game_id}, but its chapters show {games}.")
        return f"VOD {vod_id} lasts {duration(details.length)} and shows {games}."
