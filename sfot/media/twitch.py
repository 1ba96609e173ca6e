"""Twitch VODs. Streamlink turns a playback token into the playlist's address, and we do the rest.

`Streamlink.streams` is not used: it answers `{}` for a deleted VOD, a subscriber-only one and an outage alike.
"""

import json
import logging
from dataclasses import replace
from typing import Any

from pydantic import ValidationError
from streamlink.plugins.twitch import UsherService
from streamlink.session import http_useragents
from streamlink.session.session import Streamlink

from sfot.errors import ErrorKind, SfotError
from sfot.media.hls import load_playlist, open_hls
from sfot.media.http import Fetcher, HttpStatusError, Request
from sfot.media.loader import Loader
from sfot.media.opened import SourceVideo
from sfot.media.playlist import MediaPlaylist
from sfot.media.renditions import Rendition
from sfot.media.twitch_playback import (
    GQL_URL,
    WEB_PLAYER_HEADERS,
    GqlReply,
    Token,
    api_failure,
    describe_bad_shape,
    fetch_tokens,
    means_subscribers_only,
)
from sfot.settings import Settings

log = logging.getLogger(__name__)

_MAX_API_BYTES = 1_000_000
# Streamlink asks for tokens under this browser's name, which it keeps current.
_HEADERS = {**WEB_PLAYER_HEADERS, "Content-Type": "application/json", "User-Agent": http_useragents.DEFAULT}
_DETAILS_CALL = "Twitch's GQL lookup of the video"
_DETAILS_QUERY = "query Details($id: ID!) { video(id: $id) { title createdAt owner { id login } } }"


def open_twitch(video_id: str, settings: Settings, fetcher: Fetcher) -> SourceVideo:
    loader = Loader(fetcher, base_url=settings.twitch_base_url)
    vod = _Vod(video_id, loader)
    try:
        video = open_hls("twitch", vod.resolve, loader, settings)
    except SfotError as error:
        # Only Twitch's own word condemns a VOD. Playlists, for one, vanish for a moment while it is being muted.
        error.transient = error.kind is not ErrorKind.UNAVAILABLE
        raise
    try:
        details = vod.details() or {}
    except SfotError as error:
        log.info("scanning VOD %s without its title, date and channel: %s", video_id, error)
        details = {}
    owner = details.get("owner") or {}
    info = replace(
        video.info,
        title=details.get("title"),
        started_at=details.get("createdAt"),
        channel_id=owner.get("id"),
        channel_name=owner.get("login"),
    )
    return replace(video, info=info)


class _Vod:
    def __init__(self, video_id: str, loader: Loader) -> None:
        self._id = video_id
        self._loader = loader

    def resolve(self) -> list[Rendition] | MediaPlaylist:
        retrying = self._loader.fetcher.retrying
        token = retrying(lambda: fetch_tokens(self._post, [self._id]))[self._id]
        if not isinstance(token, Token):
            raise self._gone()
        usher = UsherService(Streamlink({"http-trust-env": False}, plugins_builtin=False))
        try:
            return load_playlist(self._loader, usher.video(self._id, nauthsig=token.signature, nauth=token.value))
        except HttpStatusError as error:
            if means_subscribers_only(error.status, error.body):
                raise SfotError(ErrorKind.UNAVAILABLE, f"Twitch VOD {self._id} is for subscribers only") from None
            if error.status in {404, 410} and retrying(self.details) is None:
                raise self._gone() from None
            raise

    def details(self) -> dict[str, Any] | None:
        """None only if Twitch definitely knows no such VOD."""
        content = self._post({"query": _DETAILS_QUERY, "variables": {"id": self._id}})
        try:
            reply = GqlReply[dict[str, dict[str, Any] | None]].model_validate_json(content)
        except ValidationError as error:
            raise api_failure(describe_bad_shape(_DETAILS_CALL, error)) from None
        if reply.errors or not reply.data or "video" not in reply.data:
            raise api_failure(reply.describe_failure(_DETAILS_CALL))
        return reply.data["video"]

    def _gone(self) -> SfotError:
        return SfotError(ErrorKind.UNAVAILABLE, f"Twitch VOD {self._id} is deleted, unpublished or never existed")

    def _post(self, body: object) -> bytes:
        request = Request(GQL_URL, _MAX_API_BYTES, None, _HEADERS, self._loader.base_url, json.dumps(body).encode())
        return self._loader.fetcher.get_once(request).body
