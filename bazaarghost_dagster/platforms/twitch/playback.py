"""Whether a viewer who is not logged in can play a VOD. Helix calls even subscriber-only ones public."""

from collections.abc import Sequence

import httpx

from bazaarghost_dagster.base.wording import one_line
from bazaarghost_dagster.platforms.base import PlatformError, Recording
from bazaarghost_dagster.platforms.twitch.calls import unexpected
from bazaarghost_dagster.platforms.twitch.gql import Gql
from sfot.errors import SfotError
from sfot.media.playlist import MediaPlaylist, parse_playlist
from sfot.media.renditions import by_preference
from sfot.media.twitch_playback import TOKEN_CALL, fetch_tokens, means_subscribers_only
from sfot.media.twitch_playback import Token as Token

BATCH = 25
USHER_CALL = "Twitch's usher GET /vod/v2"
PLAYLIST_CALL = "Twitch's CDN, asked for a playlist,"


def playback_tokens(gql: Gql, video_ids: Sequence[str]) -> dict[str, Token | PlatformError | None]:
    """One request for up to `BATCH` videos. None marks a video that Twitch definitely does not know."""

    def post(body: object) -> bytes:
        response = gql.post(TOKEN_CALL, body)
        if not response.is_success:
            raise unexpected(TOKEN_CALL, response)
        return response.content

    try:
        tokens = fetch_tokens(post, video_ids)
    except SfotError as error:
        raise _twitch_error(error) from None
    return {key: _twitch_error(token) if isinstance(token, SfotError) else token for key, token in tokens.items()}


def _twitch_error(error: SfotError) -> PlatformError:
    return PlatformError(one_line(str(error)), status=200)


def recording_of(gql: Gql, video_id: str) -> Recording | None:
    """What the VOD's smallest rendition holds. None where Twitch has no playlist that we may read."""
    token = playback_tokens(gql, [video_id])[video_id]
    try:
        master = isinstance(token, Token) and master_playlist(gql, video_id, token)
        if not master or not isinstance(renditions := parse_playlist(master.content, str(master.url)), list):
            return None
        smallest = by_preference(renditions, "worst")[0]
        response = gql.get(PLAYLIST_CALL, smallest.url)
        if not response.is_success:
            raise unexpected(PLAYLIST_CALL, response)
        media = parse_playlist(response.content, smallest.url)
    except SfotError as error:
        raise PlatformError(f"{PLAYLIST_CALL} gave what cannot be read: {error}.") from None
    except PlatformError as error:
        if error.status == 404:
            return None
        raise
    return Recording(media.duration, media.finished, smallest) if isinstance(media, MediaPlaylist) else None


def master_playlist(gql: Gql, video_id: str, token: Token) -> httpx.Response | None:
    """None for a VOD that only subscribers may watch."""
    query = {"nauth": token.value, "nauthsig": token.signature, "allow_source": "true", "platform": "web"}
    response = gql.get(USHER_CALL, f"https://usher.ttvnw.net/vod/v2/{video_id}.m3u8", params=query)
    if response.status_code == 200 and response.text.startswith("#EXTM3U"):
        return response
    if means_subscribers_only(response.status_code, response.content):
        return None
    if response.is_success:
        raise PlatformError(
            f"{USHER_CALL} answered with something that is not a playlist.", status=response.status_code
        )
    raise unexpected(USHER_CALL, response)
