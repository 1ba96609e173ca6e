"""Twitch's playback tokens, for the worker and the pipeline alike. Each brings its own way to send a request."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from sfot.errors import ErrorKind, SfotError

GQL_URL = "https://gql.twitch.tv/gql"
WEB_PLAYER_HEADERS = {"Client-ID": "kimne78kx3ncx6brgo4mv6wki5h1ko"}  # public, and the same for everyone
TOKEN_CALL = "Twitch's GQL playback token call"

_SUBSCRIBER_CODES = (b"vod_manifest_restricted", b"unauthorized_entitlements")
# The full text, because Twitch retires the hashes of persisted queries.
_QUERY = """query Playback($id: ID!) { video(id: $id) { id }
  videoPlaybackAccessToken(id: $id, params: {platform: "site", playerType: "embed"}) { value signature } }"""

Data = TypeVar("Data")


class GqlModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class _Problem(GqlModel):
    message: str
    path: list[str | int] | None = None


class GqlReply(GqlModel, Generic[Data]):
    """Errors come with HTTP 200, often beside partial data."""

    data: Data | None = None
    errors: list[_Problem] | None = None

    def describe_failure(self, call: str) -> str:
        return f"{call} answered with {f'an error: {self.errors[0].message[:120]}' if self.errors else 'no data'}."


class _Subscribers(BaseModel, defer_build=True):
    restricted_bitrates: list[str]


class _Permissions(GqlModel):
    chansub: _Subscribers


class Token(GqlModel):
    value: str = Field(repr=False)
    signature: str = Field(repr=False)

    @property
    def is_unrestricted(self) -> bool:
        """False also where the token does not say. Only usher can tell whether any rendition is left to play."""
        try:
            return not _Permissions.model_validate_json(self.value).chansub.restricted_bitrates
        except ValidationError:
            return False


class _Playback(GqlModel):
    video: dict[str, str] | None
    video_playback_access_token: Token | None = None


_REPLIES = TypeAdapter(list[GqlReply[_Playback]])


def fetch_tokens(post: Callable[[Any], bytes], video_ids: Sequence[str]) -> dict[str, Token | SfotError | None]:
    """Ask in one request, which `post` sends to GQL as JSON. None marks a video that Twitch definitely does not know.

    Raises if no video got an answer.
    """
    try:
        replies = _REPLIES.validate_json(post([{"query": _QUERY, "variables": {"id": each}} for each in video_ids]))
    except ValidationError as error:
        raise api_failure(describe_bad_shape(TOKEN_CALL, error)) from None
    if len(replies) != len(video_ids):
        raise api_failure(f"{TOKEN_CALL} gave {len(replies)} answers to {len(video_ids)} questions.")
    tokens = [_token(reply) for reply in replies]
    if all(isinstance(token, SfotError) for token in tokens):
        raise api_failure(str(tokens[0]))
    return dict(zip(video_ids, tokens, strict=True))


def _token(reply: GqlReply[_Playback]) -> Token | SfotError | None:
    # An error confined to the token leaves a null video trustworthy.
    about_token = all((error.path or [])[:1] == ["videoPlaybackAccessToken"] for error in reply.errors or [])
    if reply.data and reply.data.video is None and about_token:
        return None
    if reply.errors or not reply.data or not reply.data.video_playback_access_token:
        return api_failure(reply.describe_failure(TOKEN_CALL))
    return reply.data.video_playback_access_token


def means_subscribers_only(usher_status: int, usher_body: bytes) -> bool:
    return usher_status == 403 and any(code in usher_body for code in _SUBSCRIBER_CODES)


def describe_bad_shape(call: str, error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"])) or "the body"
    return f"{call} answered in a shape we do not expect, at {place}: {problem['msg']}."


def api_failure(message: str) -> SfotError:
    return SfotError(ErrorKind.API_5XX, message, transient=True)
