"""Whether a viewer who is not logged in can play a VOD. Helix calls even subscriber-only ones public."""

from collections.abc import Sequence
from dataclasses import dataclass

import httpx
from pydantic import BaseModel, Field, ValidationError

from bazaarghost_dagster.platforms.twitch.calls import parse, send, unexpected
from bazaarghost_dagster.platforms.twitch.errors import TwitchError
from bazaarghost_dagster.platforms.twitch.gql import URL, WEB_PLAYER_HEADERS, GqlModel, Reply
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from sfot.errors import SfotError
from sfot.media.playlist import MediaPlaylist, parse_playlist
from sfot.media.renditions import Rendition, by_preference

BATCH = 25
TOKEN_CALL = "Twitch's GQL playback token call"
USHER_CALL = "Twitch's usher GET /vod/v2"
PLAYLIST_CALL = "Twitch's CDN, asked for a playlist,"
RESTRICTED_CODES = ("vod_manifest_restricted", "unauthorized_entitlements")
QUERY = """query Playback($id: ID!) { video(id: $id) { id }
  videoPlaybackAccessToken(id: $id, params: {platform: "web", playerBackend: "mediaplayer", playerType: "site"}) {
    value signature } }"""


@dataclass(frozen=True)
class Recording:
    seconds: float
    finished: bool
    smallest: Rendition


class _Subscribers(BaseModel):
    restricted_bitrates: list[str]


class _Claims(BaseModel):
    chansub: _Subscribers


class Token(GqlModel):
    value: str = Field(repr=False)
    signature: str = Field(repr=False)

    @property
    def is_unrestricted(self) -> bool:
        """False also where the token does not say. Only usher can tell whether any rendition is left to play."""
        try:
            return not _Claims.model_validate_json(self.value).chansub.restricted_bitrates
        except ValidationError:
            return False


class _Data(GqlModel):
    video: dict[str, str] | None
    video_playback_access_token: Token | None = None


def playback_tokens(
    client: httpx.Client, settings: TwitchSettings, video_ids: Sequence[str]
) -> dict[str, Token | TwitchError | None]:
    """One request for up to `BATCH` videos. None marks a video that Twitch definitely does not know."""
    body = [{"query": QUERY, "variables": {"id": video_id}} for video_id in video_ids]
    response = send(client, TOKEN_CALL, "POST", settings.url(URL), json=body, headers=WEB_PLAYER_HEADERS)
    replies = parse(TOKEN_CALL, response, list[Reply[_Data]])
    if len(replies) != len(video_ids):
        raise TwitchError(f"{TOKEN_CALL} gave {len(replies)} answers to {len(video_ids)} questions.", status=200)
    tokens = [_token(reply) for reply in replies]
    if all(isinstance(token, TwitchError) for token in tokens):
        raise replies[0].failure(TOKEN_CALL)
    return dict(zip(video_ids, tokens, strict=True))


def _token(reply: Reply[_Data]) -> Token | TwitchError | None:
    # An error confined to the token leaves a null video trustworthy.
    about_token = all((error.path or [])[:1] == ["videoPlaybackAccessToken"] for error in reply.errors or [])
    if reply.data and reply.data.video is None and about_token:
        return None
    if reply.errors or not reply.data or not reply.data.video_playback_access_token:
        return reply.failure(TOKEN_CALL)
    return reply.data.video_playback_access_token


def is_subscriber_only(client: httpx.Client, settings: TwitchSettings, video_id: str, token: Token) -> bool:
    return _master_playlist(client, settings, video_id, token) is None


def recording_of(client: httpx.Client, settings: TwitchSettings, video_id: str) -> Recording | None:
    """What the VOD's smallest rendition holds. None where Twitch has no playlist that we may read."""
    token = playback_tokens(client, settings, [video_id])[video_id]
    try:
        master = isinstance(token, Token) and _master_playlist(client, settings, video_id, token)
        if not master or not isinstance(renditions := parse_playlist(master.content, str(master.url)), list):
            return None
        smallest = by_preference(renditions, "worst")[0]
        response = send(client, PLAYLIST_CALL, "GET", settings.url(smallest.url))
        if not response.is_success:
            raise unexpected(PLAYLIST_CALL, response)
        media = parse_playlist(response.content, smallest.url)
    except SfotError as error:
        raise TwitchError(f"{PLAYLIST_CALL} gave what cannot be read: {error}.") from None
    except TwitchError as error:
        if error.status == 404:
            return None
        raise
    return Recording(media.duration, media.finished, smallest) if isinstance(media, MediaPlaylist) else None


def _master_playlist(
    client: httpx.Client, settings: TwitchSettings, video_id: str, token: Token
) -> httpx.Response | None:
    """None for a VOD that only subscribers may watch."""
    url = settings.url(f"https://usher.ttvnw.net/vod/v2/{video_id}.m3u8")
    query = {"nauth": token.value, "nauthsig": token.signature, "allow_source": "true", "platform": "web"}
    response = send(client, USHER_CALL, "GET", url, params=query)
    if response.status_code == 200 and response.text.startswith("#EXTM3U"):
        return response
    if response.status_code == 403 and _error_code(response) in RESTRICTED_CODES:
        return None
    if response.is_success:
        raise TwitchError(f"{USHER_CALL} answered with something that is not a playlist.", status=response.status_code)
    raise unexpected(USHER_CALL, response)


def _error_code(response: httpx.Response) -> object:
    try:
        return response.json()[0]["error_code"]
    except (ValueError, LookupError, TypeError):
        return None
