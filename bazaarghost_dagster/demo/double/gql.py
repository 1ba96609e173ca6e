"""Twitch's unofficial GraphQL API: a video's details and chapters, and its playback token."""

import hashlib
import json
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import graphql

from bazaarghost_dagster.demo.double.clock import timestamp
from bazaarghost_dagster.demo.double.media import variants
from bazaarghost_dagster.demo.double.messages import Refusal, Request, Response, json_response
from bazaarghost_dagster.demo.double.player import avatar_url
from bazaarghost_dagster.demo.double.world import Game, Vod, World

Node = dict[str, Any]

# Found by name, because the hashes change with Twitch's web player.
PERSISTED = {
    "PlaybackAccessToken": """query PlaybackAccessToken($vodID: ID!) {
        videoPlaybackAccessToken(id: $vodID, params: {platform: "site", playerType: "embed"}) { value signature } }""",
    "VideoMetadata": """query VideoMetadata($videoID: ID) {
        video(id: $videoID) { id title owner { displayName } game { displayName } } }""",
}


def sign(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()[:40]


class Gql:
    def __init__(self, world: World) -> None:
        self._world = world

    def __call__(self, request: Request) -> Response:
        if (request.method, request.path) != ("POST", "/gql"):
            raise Refusal(404, "Not found")
        if not request.headers.get("client-id"):
            raise Refusal(400, 'The "Client-ID" header is missing from the request.')
        try:
            body = json.loads(request.body)
        except ValueError:
            raise Refusal(400, "The body is not JSON") from None
        operations = body if isinstance(body, list) else [body]
        if not all(isinstance(operation, dict) for operation in operations):
            raise Refusal(400, "An operation must be an object")
        with self._world.lock:
            results = [self._run(operation, request.base_url) for operation in operations]
        return json_response(results if isinstance(body, list) else results[0])

    def _run(self, operation: Node, base_url: str) -> object:
        persisted = {} if self._world.quirks.persisted_queries_retired else PERSISTED
        text = operation.get("query") or persisted.get(operation.get("operationName", ""))
        variables = operation.get("variables") or {}
        if not text:
            return {"errors": [{"message": "PersistedQueryNotFound"}]}
        if any(isinstance(value, int) and value >= 2**31 for value in variables.values()):
            return {"errors": [{"message": "An integer variable is out of range"}]}
        try:
            document = _checked(text)
        except graphql.GraphQLError as error:
            return {"errors": [error.formatted]}
        root = {"video": partial(self._video, base_url), "videoPlaybackAccessToken": self._token}
        result = graphql.execute_sync(_schema(), document, root, variable_values=variables)
        return result.formatted

    def _token(self, info: object, id: str, params: object) -> Node | None:
        if not (vod := self._world.find_vod(id)):
            return None
        renditions = [variant.path.parent.name for variant in variants(vod.media)] if vod.media else ["chunked"]
        restricted = renditions if vod.subscriber_only else []
        value = json.dumps({"vod_id": int(id), "chansub": {"restricted_bitrates": restricted}})
        return {"value": value, "signature": sign(value)}

    def _video(self, base_url: str, info: object, id: str = "") -> Node | None:
        if not (vod := self._world.find_vod(id)):
            return None
        channel = vod.channel
        return {
            "id": vod.id,
            "title": vod.title,
            "createdAt": timestamp(vod.created_at),
            "status": "RECORDING" if vod.duration is None else "RECORDED",
            "lengthSeconds": self._world.reported_seconds(vod),
            "broadcastType": vod.type.upper(),
            "game": _game(vod, vod.game),
            "moments": partial(self._moments, vod),
            "owner": {
                "id": channel.id,
                "login": channel.login,
                "displayName": channel.display_name,
                "profileImageURL": avatar_url(base_url, channel),
                "roles": {
                    "isPartner": channel.broadcaster_type == "partner",
                    "isAffiliate": channel.broadcaster_type == "affiliate",
                },
            },
        }

    def _moments(self, vod: Vod, info: object, first: int, after: str | None = None, **_: object) -> Node:
        if vod.chapters_fail:
            raise graphql.GraphQLError("service error")
        quirks = self._world.quirks
        starts = [start for start, _ in vod.chapters]
        last_end = starts[-1] if starts and vod.duration is None else self._world.recorded_seconds(vod)
        edges = [
            {
                "cursor": str(index + 1) if quirks.chapters_have_cursor else "",
                "node": {
                    "type": "GAME_CHANGE",
                    "positionMilliseconds": round(start * 1000),
                    "durationMilliseconds": round(([*starts, last_end][index + 1] - start) * 1000),
                    "description": game.name,
                    "details": {"__typename": "GameChangeMomentDetails", "game": _game(vod, game)},
                },
            }
            for index, (start, game) in enumerate(vod.chapters)
        ]
        offset = int(after or 0)
        end = offset + min(first, quirks.longest_chapter_page)
        return {"pageInfo": {"hasNextPage": end < len(edges)}, "edges": edges[offset:end]}


def _game(vod: Vod, game: Game | None) -> Node | None:
    return {"id": game.id, "name": game.name, "displayName": game.name} if game and not vod.games_are_blank else None


@cache
def _schema() -> graphql.GraphQLSchema:
    return graphql.build_schema(Path(__file__).with_name("schema.graphql").read_text())


@lru_cache(maxsize=32)
def _checked(text: str) -> graphql.DocumentNode:
    document = graphql.parse(text)
    if errors := graphql.validate(_schema(), document):
        raise errors[0]
    return document
