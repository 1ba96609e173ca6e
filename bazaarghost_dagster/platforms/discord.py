"""Discord's REST API, and text that is safe to show in it."""

import re
import time
from contextlib import suppress
from typing import Annotated, Any

import httpx
from pydantic import Field, SecretStr, StringConstraints

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.settings import BaseUrl, SettingsGroup
from bazaarghost_dagster.base.wording import printable
from bazaarghost_dagster.platforms.http import ServiceClient
from bazaarghost_dagster.platforms.messaging import NotDelivered, RateLimited, Unreachable, request
from sfot.media.ratelimit import TokenBucket
from sfot.settings_group import redirected

API = "https://discord.com/api/v10"
MOST_CHARACTERS = 2000
_SUPPRESS_EMBEDS, PRIVATE = 4, 64
_USER_AGENT = "DiscordBot (bazaarghost, 1)"
_REQUESTS_A_SECOND = 20  # with its burst, this stays under Discord's 50 in any second
_LONGEST_PAUSE_SECONDS = 5
# No such channel, server or user; no access or permission; this user cannot be messaged.
_UNREACHABLE = {10003, 10004, 10013, 50001, 50013, 50007, 50278}
UNKNOWN_CHANNEL, _DMS_TOO_FAST = 10003, 40003

Snowflake = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,20}$")]
_Key = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{64}$")]


class DiscordSettings(SettingsGroup):
    application_id: Snowflake | None = Field(None, validation_alias="DISCORD_APPLICATION_ID")
    public_key: _Key | None = Field(None, validation_alias="DISCORD_PUBLIC_KEY")
    bot_token: SecretStr | None = Field(None, validation_alias="DISCORD_BOT_TOKEN")
    base_url: BaseUrl | None = Field(None, validation_alias="DISCORD_BASE_URL")

    @property
    def invitation(self) -> str | None:
        """It asks to see channels and send messages."""
        query = f"client_id={self.application_id}&scope=bot+applications.commands&permissions=3072"
        return self.application_id and f"https://discord.com/oauth2/authorize?{query}"


class DiscordUnreachable(Unreachable):
    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


def quiet_message(content: str, flags: int = 0) -> dict[str, Any]:
    """It pings nobody, and shows no previews of its links."""
    return {"content": content, "allowed_mentions": {"parse": []}, "flags": flags | _SUPPRESS_EMBEDS}


def as_text(text: str) -> str:
    """No markdown, mention or link survives it."""
    return re.sub(r"([\\*_~`|<>\[\]()#:@.-])", r"\\\1", printable(text)).replace("@", "@\u200b")


class Discord(ServiceClient):
    def __init__(self, settings: DiscordSettings) -> None:
        super().__init__(settings.base_url)
        self._settings = settings
        self._bucket = TokenBucket(_REQUESTS_A_SECOND)
        self._empty_until: dict[str, float] = {}  # by path

    def application(self) -> Any:
        return self._call("GET", "/applications/@me")

    def commands(self) -> Any:
        return self._call("GET", self._commands_path())

    def set_commands(self, commands: list[dict[str, Any]]) -> Any:
        return self._call("PUT", self._commands_path(), commands)

    def open_dm(self, user_id: str) -> str:
        return str(self._call("POST", "/users/@me/channels", {"recipient_id": user_id})["id"])

    def post(self, channel_id: str, content: str, nonce: str, mention: str | None = None) -> None:
        """Discord drops a repeat of `nonce` for a few minutes. Only the user to `mention` can be pinged."""
        allowed = {"parse": [], "users": [mention] if mention else []}
        body = quiet_message(content) | {"nonce": nonce, "enforce_nonce": True, "allowed_mentions": allowed}
        self._call("POST", f"/channels/{channel_id}/messages", body)

    def finish_answer(self, application_id: str, token: str, content: str) -> None:
        self._call(
            "PATCH", f"/webhooks/{application_id}/{token}/messages/@original", quiet_message(content), as_bot=False
        )

    def _commands_path(self) -> str:
        if not self._settings.application_id:
            raise BadInput("This needs DISCORD_APPLICATION_ID.")
        return f"/applications/{self._settings.application_id}/commands"

    def _call(self, method: str, path: str, body: object = None, *, as_bot: bool = True) -> Any:
        headers = {"User-Agent": _USER_AGENT}
        if as_bot:
            if not self._settings.bot_token:
                raise NotDelivered("DISCORD_BOT_TOKEN is not set.", hits_all=True)
            headers["Authorization"] = f"Bot {self._settings.bot_token.get_secret_value()}"
        if (wait := self._empty_until.get(path, 0) - time.monotonic()) > _LONGEST_PAUSE_SECONDS:
            raise RateLimited(wait, is_global=False)
        time.sleep(max(wait, self._bucket.take(1)))
        url = redirected(API + path, self._settings.base_url)
        reply = request(self.client, "Discord", method, url, json=body, headers=headers)
        if reply.headers.get("X-RateLimit-Remaining") == "0":
            with suppress(ValueError):
                self._empty_until[path] = time.monotonic() + float(reply.headers.get("X-RateLimit-Reset-After", ""))
        return _answer_in(reply)


def _answer_in(reply: httpx.Response) -> Any:
    try:
        answer = reply.json()
    except ValueError:
        answer = None
    if reply.is_success and answer is not None:
        return answer
    problem = answer if isinstance(answer, dict) else {}
    code, status = problem.get("code"), reply.status_code
    if status == httpx.codes.TOO_MANY_REQUESTS or code == _DMS_TOO_FAST:
        # A refusal with no figure comes from Cloudflare, and is about our whole address.
        wait = problem.get("retry_after")
        raise RateLimited(
            wait if isinstance(wait, int | float) else 60, is_global=bool(problem.get("global")) or wait is None
        )
    if code in _UNREACHABLE:
        raise DiscordUnreachable(f"Discord answered: {problem.get('message')}.", code)
    if status == httpx.codes.UNAUTHORIZED:
        raise NotDelivered("Discord refuses DISCORD_BOT_TOKEN.", hits_all=True)
    raise NotDelivered(f"Discord answered HTTP {status}: {str(problem.get('message', 'no reason'))[:200]}.")
