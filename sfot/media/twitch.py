"""Twitch VODs. Streamlink gets the playback token and the playlist's address, and we do the rest.

`Streamlink.streams` is not used: it answers `{}` for a deleted VOD, a subscriber-only one and an outage alike.
"""

import io
import json
import logging
from dataclasses import replace
from functools import cached_property
from typing import Any

import requests
from requests.adapters import BaseAdapter
from streamlink.exceptions import PluginError
from streamlink.plugins.twitch import TwitchAPI, UsherService
from streamlink.session.session import Streamlink

from sfot.errors import ErrorKind, SfotError
from sfot.media.hls import load_playlist, open_hls
from sfot.media.http import Fetcher, HttpStatusError, Request
from sfot.media.loader import Loader
from sfot.media.opened import SourceVideo
from sfot.media.playlist import MediaPlaylist
from sfot.media.renditions import Rendition
from sfot.settings import Settings

log = logging.getLogger(__name__)

_MAX_API_BYTES = 1_000_000
_SUBSCRIBER_CODES = (b"vod_manifest_restricted", b"unauthorized_entitlements")
_DETAILS_QUERY = "query Details($id: ID!) { video(id: $id) { title createdAt owner { id login } } }"
_TOKEN_QUERY = """query Token($id: ID!) {
    videoPlaybackAccessToken(id: $id, params: {platform: "site", playerType: "embed"}) { signature value } }"""


def open_twitch(video_id: str, settings: Settings, fetcher: Fetcher) -> SourceVideo:
    loader = Loader(fetcher, base_url=settings.twitch_base_url)
    vod = _Vod(video_id, loader)
    try:
        video = open_hls("twitch", vod.resolve, loader, settings)
    except SfotError as error:
        # Only Twitch's own word condemns a VOD. Playlists, for one, vanish for a moment while it is being muted.
        error.transient = error.kind is not ErrorKind.UNAVAILABLE
        raise
    details = vod.details or {}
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
        session = Streamlink({"http-trust-env": False}, plugins_builtin=False)
        session.http.mount("https://", _FetcherAdapter(loader))
        self._api = TwitchAPI(session)  # type: ignore[no-untyped-call]
        self._usher = UsherService(session)

    def resolve(self) -> list[Rendition] | MediaPlaylist:
        signature, token = self._loader.fetcher.retrying(self._token)
        try:
            return load_playlist(self._loader, self._usher.video(self._id, nauthsig=signature, nauth=token))
        except HttpStatusError as error:
            if error.status == 403 and any(code in error.body for code in _SUBSCRIBER_CODES):
                raise SfotError(ErrorKind.UNAVAILABLE, f"Twitch VOD {self._id} is for subscribers only") from None
            if error.status in {404, 410} and self._is_gone():
                raise self._gone() from None
            raise

    @cached_property
    def details(self) -> dict[str, Any] | None:
        """The title, date and channel, which a scan can do without."""
        try:
            return self._query(_DETAILS_QUERY, "video")
        except SfotError as error:
            log.info("no details of VOD %s: %s", self._id, error)
            return None

    def _is_gone(self) -> bool:
        return self._loader.fetcher.retrying(lambda: self._query(_DETAILS_QUERY, "video")) is None

    def _gone(self) -> SfotError:
        return SfotError(ErrorKind.UNAVAILABLE, f"Twitch VOD {self._id} is deleted, unpublished or never existed")

    def _token(self) -> tuple[str, str]:
        try:
            outcome, signature, value = self._api.access_token(False, self._id)
        except PluginError as error:
            raise _cause(error) from None
        if outcome != "token" and value == "PersistedQueryNotFound":
            log.info("Twitch has retired this Streamlink's token query; sending the query's text")
            token = self._query(_TOKEN_QUERY, "videoPlaybackAccessToken") or {}
            signature, value = token.get("signature"), token.get("value")
        elif outcome != "token":
            raise _api_error(value)
        if not signature or not value:
            raise self._gone()
        return signature, value

    def _query(self, text: str, field: str) -> dict[str, Any] | None:
        body = json.dumps({"query": text, "variables": {"id": self._id}}).encode()
        headers = {**self._api.headers, "Content-Type": "application/json"}
        request = Request("https://gql.twitch.tv/gql", _MAX_API_BYTES, None, headers, self._loader.base_url, body)
        content = self._loader.fetcher.get_once(request).body
        try:
            reply = json.loads(content)
            if reply.get("errors"):  # a null beside them proves nothing
                raise _api_error(reply["errors"][0]["message"])
            found = reply["data"][field]
            return None if found is None else dict(found)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise _api_error("a reply of unknown form") from None


class _FetcherAdapter(BaseAdapter):
    """Puts Streamlink's requests under the same limits, error kinds and redirection as our own."""

    def __init__(self, loader: Loader) -> None:
        super().__init__()
        self._loader = loader

    def send(self, request: requests.PreparedRequest, *_: Any, **__: Any) -> requests.Response:
        body = request.body if isinstance(request.body, bytes) else None
        headers = {name: str(value) for name, value in request.headers.items()}
        ours = Request(request.url or "", _MAX_API_BYTES, None, headers, self._loader.base_url, body)
        response = requests.Response()
        response.raw = io.BytesIO(self._loader.fetcher.get_once(ours).body)
        response.status_code, response.url, response.request, response.encoding = 200, ours.url, request, "utf-8"
        return response

    def close(self) -> None:
        """The fetcher owns the connections."""


def _cause(error: PluginError) -> SfotError:
    return error.__cause__ if isinstance(error.__cause__, SfotError) else _api_error("a reply of unknown form")


def _api_error(message: object) -> SfotError:
    return SfotError(ErrorKind.API_5XX, f"Twitch's API failed: {str(message)[:200]}", transient=True)
