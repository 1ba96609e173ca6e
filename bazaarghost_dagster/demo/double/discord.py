"""Discord: the REST calls that a bot makes, and the signed interactions that it is sent."""

import json
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from typing import Any, NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from bazaarghost_dagster.demo.double.messages import Request, Response, json_response

HOST, PREFIX = "discord.com", "/api/v10"
APPLICATION_ID, BOT_TOKEN = "900000000000000001", "double-bot-token"
_BOT = {
    "id": APPLICATION_ID,
    "username": "Bazaar Ghost",
    "discriminator": "0",
    "public_flags": 0,
    "flags": 0,
    **dict.fromkeys(("avatar", "global_name", "primary_guild")),
}


class Call(NamedTuple):
    method: str
    path: str
    body: Any
    status: int
    answer: Any


@dataclass
class Posted:
    channel_id: str
    body: dict[str, Any]
    at: float = field(default_factory=time.time)


class DiscordService:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.posted: list[Posted] = []
        self.commands: list[dict[str, Any]] = []
        self.endpoint_url: str | None = None
        self.refusals: dict[str, int] = {}  # Discord's error code, by the id of a user or a channel
        self._key = Ed25519PrivateKey.generate()
        self._ids = count(800_000_000_000_000_000)
        self._dm_channels: dict[str, str] = {}  # by user

    def environment(self, base_url: str) -> dict[str, str]:
        return {
            "DISCORD_BASE_URL": base_url,
            "DISCORD_APPLICATION_ID": APPLICATION_ID,
            "DISCORD_PUBLIC_KEY": self._key.public_key().public_bytes_raw().hex(),
            "DISCORD_BOT_TOKEN": BOT_TOKEN,
        }

    def messages_to(self, user_or_channel: str) -> list[str]:
        channel_id = self._dm_channels.get(user_or_channel, user_or_channel)
        return [each.body["content"] for each in self.posted if each.channel_id == channel_id]

    def signed(self, interaction: dict[str, Any], at: float | None = None) -> dict[str, Any]:
        """The `content` and `headers` of the request that delivers it."""
        body = json.dumps({"application_id": APPLICATION_ID, "token": "interaction.token", **interaction}).encode()
        timestamp = str(int(at or time.time()))
        signature = self._key.sign(timestamp.encode() + body).hex()
        return {"content": body, "headers": {"X-Signature-Timestamp": timestamp, "X-Signature-Ed25519": signature}}

    def __call__(self, request: Request) -> Response:
        path, body = request.path.removeprefix(PREFIX), json.loads(request.body or "null")
        status, answer = self._answer(request, path, body)
        self.calls.append(Call(request.method, path, body, status, answer))
        return json_response(answer, status)

    def _answer(self, request: Request, path: str, body: Any) -> tuple[int, Any]:
        route = f"{request.method} {path}"
        if not request.headers.get("user-agent", "").startswith("DiscordBot ("):
            return 403, {"code": 40333, "message": "internal network error"}
        if re.fullmatch(rf"PATCH /webhooks/{APPLICATION_ID}/[^/]+/messages/@original", route):
            return 200, self._message("0", body)
        if request.headers.get("authorization") != f"Bot {BOT_TOKEN}":
            return 401, {"code": 0, "message": "401: Unauthorized"}
        if route == "GET /applications/@me":
            return 200, self._application()
        if path == f"/applications/{APPLICATION_ID}/commands":
            self.commands = list(map(self._installed, body)) if request.method == "PUT" else self.commands
            return 200, self.commands
        if route == "POST /users/@me/channels":
            channel_id = self._dm_channels.setdefault(body["recipient_id"], str(next(self._ids)))
            return 200, {"id": channel_id, "type": 1, "flags": 0, "recipients": [_BOT | {"id": body["recipient_id"]}]}
        if found := re.fullmatch(r"POST /channels/(\d+)/messages", route):
            return self._post(found[1], body)
        return 404, {"code": 0, "message": "404: Not Found"}

    def _post(self, channel_id: str, body: dict[str, Any]) -> tuple[int, Any]:
        owner = next((user for user, channel in self._dm_channels.items() if channel == channel_id), channel_id)
        if code := self.refusals.get(owner):
            return 404 if code < 20_000 else 403, {"code": code, "message": "Refused"}
        if len(body["content"]) > 2000:
            return 400, {"code": 50035, "message": "Invalid Form Body"}
        nonces = {each.body.get("nonce") for each in self.posted if each.at > time.time() - 180}
        if not (body.get("enforce_nonce") and body["nonce"] in nonces):
            self.posted.append(Posted(channel_id, body))
        return 200, self._message(channel_id, body)

    def _message(self, channel_id: str, body: dict[str, Any]) -> dict[str, Any]:
        return {
            "id": str(next(self._ids)),
            "channel_id": channel_id,
            "type": 0,
            "content": body["content"],
            "author": _BOT,
            "timestamp": datetime.now(UTC).isoformat(),
            "edited_timestamp": None,
            "flags": body.get("flags", 0),
            **dict.fromkeys(("pinned", "mention_everyone", "tts"), False),
            **{key: [] for key in ("mentions", "mention_roles", "attachments", "embeds", "components")},
        }

    def _installed(self, command: dict[str, Any]) -> dict[str, Any]:
        permissions = command.get("default_member_permissions")
        given = {"id": str(next(self._ids)), "application_id": APPLICATION_ID, "version": "1", "type": 1}
        return command | given | {"default_member_permissions": permissions and str(permissions)}

    def _application(self) -> dict[str, Any]:
        return {
            "id": APPLICATION_ID,
            "name": "Bazaar Ghost",
            "description": "",
            "flags": 0,
            "flags_new": "0",
            "owner": _BOT,
            "verify_key": self._key.public_key().public_bytes_raw().hex(),
            "redirect_uris": [],
            "interactions_endpoint_url": self.endpoint_url,
            "explicit_content_filter": 0,
            **dict.fromkeys(("icon", "type", "role_connections_verification_url", "team")),
            **dict.fromkeys(("approximate_guild_count", "approximate_user_install_count"), 0),
            "approximate_user_authorization_count": 0,
            "eligible_oauth2_scopes": [],
        }
