"""Twitch's unofficial GraphQL API, the only source of a VOD's chapters. It needs no credentials."""

from typing import Any

import httpx
from pydantic import AliasPath, AwareDatetime, Field

from bazaarghost_dagster.base.wording import one_line
from bazaarghost_dagster.platforms.base import PlatformError
from bazaarghost_dagster.platforms.http import TIMEOUT_SECONDS, ServiceClient
from bazaarghost_dagster.platforms.twitch.calls import Parsed, parse, send
from bazaarghost_dagster.platforms.twitch.models import Chapter, Id, User, VideoDetails
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from sfot.media.twitch_playback import GQL_URL, WEB_PLAYER_HEADERS, GqlModel, GqlReply

PAGE = 25
LARGE_PAGE = 100
MOST_PAGES = 40

# The full text, because Twitch retires the hashes of persisted queries.
QUERY = """query Chapters($id: ID!, $first: Int!, $after: Cursor) { video(id: $id) {
  id title createdAt status lengthSeconds game { id displayName }
  owner { id login displayName profileImageURL(width: 300) roles { isPartner isAffiliate } }
  moments(first: $first, after: $after, momentRequestType: VIDEO_CHAPTER_MARKERS) {
    pageInfo { hasNextPage }
    edges { cursor node { type positionMilliseconds
      details { ... on GameChangeMomentDetails { game { id displayName } } } } } } } }"""
_TYPE_QUERY = "query Type($id: ID!) { video(id: $id) { broadcastType } }"


class _Game(GqlModel):
    id: str
    display_name: str | None = None


class _Moment(GqlModel):
    cursor: str | None = None
    type: str = Field(validation_alias=AliasPath("node", "type"))
    milliseconds: int = Field(validation_alias=AliasPath("node", "positionMilliseconds"))
    game: _Game | None = Field(None, validation_alias=AliasPath("node", "details", "game"))


class _Moments(GqlModel):
    has_next_page: bool = Field(validation_alias=AliasPath("pageInfo", "hasNextPage"))
    edges: list[_Moment]


class _Owner(GqlModel):
    id: Id
    login: str
    display_name: str
    avatar: str | None = Field(None, alias="profileImageURL")
    is_partner: bool | None = Field(None, validation_alias=AliasPath("roles", "isPartner"))
    is_affiliate: bool | None = Field(None, validation_alias=AliasPath("roles", "isAffiliate"))

    def as_user(self) -> User:
        kind = "partner" if self.is_partner else "affiliate" if self.is_affiliate else ""
        return User(self.id, self.login, self.display_name, kind, self.avatar or "")


class _Video(GqlModel):
    id: Id
    title: str | None
    created_at: AwareDatetime
    status: str | None
    length_seconds: int | None
    game: _Game | None
    owner: _Owner | None
    moments: _Moments | None


class _Data(GqlModel):
    video: _Video | None


class Gql(ServiceClient):
    def __init__(self, settings: TwitchSettings, timeout: float = TIMEOUT_SECONDS) -> None:
        super().__init__(settings.base_url, timeout)
        self.settings = settings

    def video(self, video_id: str) -> VideoDetails | None:
        """None only if Twitch definitely knows no such VOD."""
        video = self._ask(video_id, PAGE, None)
        if video is None:
            return None
        return VideoDetails(
            id=video.id,
            title=video.title or "",
            created_at=video.created_at,
            owner=video.owner.as_user() if video.owner else None,
            length=video.length_seconds or 0,
            recording=video.status == "RECORDING",
            chapters=_chapters(self._all_moments(video) if video.moments else [], video.game),
            has_chapters=video.moments is not None,
        )

    def expires(self, video_id: str) -> bool:
        """Highlights and uploads do not. With no answer it is taken for a past broadcast, as most VODs are."""
        try:
            data = self._query(_TYPE_QUERY, {"id": video_id}, GqlReply[dict[str, dict[str, str]]]).data or {}
        except PlatformError:
            return True
        return data.get("video", {}).get("broadcastType") not in ("HIGHLIGHT", "UPLOAD")

    def post(self, call: str, body: object) -> httpx.Response:
        return send(self.client, call, "POST", self.settings.url(GQL_URL), json=body, headers=WEB_PLAYER_HEADERS)

    def get(self, call: str, url: str, **request: Any) -> httpx.Response:
        """From usher or the CDN."""
        return send(self.client, call, "GET", self.settings.url(url), **request)

    def _all_moments(self, video: _Video) -> list[_Moment]:
        edges: list[_Moment] = []
        page, first = video.moments, PAGE
        for _ in range(MOST_PAGES):
            if page is None:
                raise PlatformError(f"{_call(video.id)} gave null for its chapters, which means a failure.", status=200)
            edges += page.edges
            if not page.has_next_page:
                return edges
            cursor = page.edges[-1].cursor if page.edges else None
            if not cursor:
                if first == LARGE_PAGE:
                    break
                # Cursors have been seen empty, which leaves only asking for everything at once.
                edges, first = [], LARGE_PAGE
            more = self._ask(video.id, first, cursor or None)
            page = more.moments if more else None
        raise PlatformError(
            f"{_call(video.id)} has more than {len(edges)} chapters and no way to the rest.", status=200
        )

    def _ask(self, video_id: str, first: int, after: str | None) -> _Video | None:
        reply = self._query(QUERY, {"id": video_id, "first": first, "after": after}, GqlReply[_Data])
        video = reply.data and reply.data.video
        if reply.errors and video and all((error.path or [])[:2] == ["video", "moments"] for error in reply.errors):
            return video.model_copy(update={"moments": None})
        if reply.errors or reply.data is None:
            raise PlatformError(one_line(reply.describe_failure(_call(video_id))), status=200)
        return reply.data.video

    def _query(self, query: str, variables: dict[str, object], shape: type[Parsed]) -> Parsed:
        call = _call(variables["id"])
        return parse(call, self.post(call, {"query": query, "variables": variables}), shape)


def _call(video_id: object) -> str:
    return f"Twitch's GQL lookup of video {video_id}"


def _chapters(moments: list[_Moment], first_game: _Game | None) -> list[Chapter]:
    """No moments at all mean one game throughout."""
    games = {0.0: first_game}
    for moment in moments:
        if moment.type == "GAME_CHANGE":
            start = max(0.0, moment.milliseconds / 1000)
            games[start] = moment.game or (first_game if start == 0 else None)
    return [
        Chapter(start, game.id, game.display_name) if (game := games[start]) else Chapter(start, None, None)
        for start in sorted(games)
    ]
