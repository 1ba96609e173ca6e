"""Discord's REST API, and text that is safe to show in it."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.wording import printable
from bazaarghost_dagster.platforms.http import ServiceClient
from bazaarghost_dagster.platforms.messaging import NotDelivered, RateLimited, Unreachable, request
from bazaarghost_dagster.platforms.settings import DiscordSettings
from sfot.media.ratelimit import TokenBucket
from sfot.settings_group import redirected

API = "https://discord.com/api/v10"
MOST_CHARACTERS = 2000
_SUPPRESS_EMBEDS = 4
_USER_AGENT = "DiscordBot (bazaarghost, 1)"
_REQUESTS_A_SECOND = 20  # with its burst, this stays under Discord's 50 in any second
_LONGEST_PAUSE_SECONDS = 5
_UNKNOWN_CHANNEL, _DMS_TOO_FAST, _NO_ACCESS, _AUTOMOD = 10003, 40003, 50001, 200000
# A 403 or 404 is about the recipient, unless it has one of these codes: none in particular, no such application, the
# bot is taken for a spammer, a bad token (two), sending is off for now, blocked by Cloudflare, our link is distrusted.
_ABOUT_US = {0, 10002, 20026, 40001, 50014, 40004, 40333, 240000}
# These are about the recipient with any status: takes no DMs (three), not a channel for messages (three), an archived
# or locked thread, blocked by the server's AutoMod.
_ABOUT_THE_RECIPIENT = {50007, 50033, 50278, 40058, 50008, 50024, 50083, 160005, _AUTOMOD}


class DiscordUnreachable(Unreachable):
    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code
        self.is_about_the_message = code == _AUTOMOD


def quiet_message(content: str) -> dict[str, Any]:
    """It pings nobody, and shows no previews of its links."""
    return {"content": content, "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}


@dataclass(frozen=True)
class Post:
    content: str
    embeds: Sequence[dict[str, Any]] = ()
    components: Sequence[dict[str, Any]] = ()
    mention: str | None = None  # the only user whom it can ping
    is_public: bool = False  # as an answer, it is for the whole channel

    def body(self, flags: int = 0) -> dict[str, Any]:
        body = quiet_message(self.content)
        body.update(embeds=list(self.embeds), components=list(self.components))
        body["allowed_mentions"]["users"] = [self.mention] if self.mention else []
        body["flags"] = flags if self.embeds else flags | body["flags"]  # or our own embeds would be hidden too
        return body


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

    def post(self, channel_id: str, post: Post, nonce: str | None = None) -> None:
        """Discord drops a repeat of `nonce` for a few minutes."""
        once = {"nonce": nonce, "enforce_nonce": True} if nonce else {}
        self._call("POST", f"/channels/{channel_id}/messages", post.body() | once)

    def send_dm(self, user_id: str, post: Post, nonce: str | None = None, channel_id: str | None = None) -> str:
        """Returns the DM's channel, which saves a call the next time."""
        if channel_id:
            try:
                self.post(channel_id, post, nonce)
            except DiscordUnreachable as refusal:
                if refusal.code not in (_UNKNOWN_CHANNEL, _NO_ACCESS):  # or it may be an earlier bot's channel
                    raise
            else:
                return channel_id
        channel_id = str(self._call("POST", "/users/@me/channels", {"recipient_id": user_id})["id"])
        self.post(channel_id, post, nonce)
        return channel_id

    def finish_answer(self, application_id: str, token: str, post: Post) -> None:
        self._call("PATCH", f"/webhooks/{application_id}/{token}/messages/@original", post.body(), as_bot=False)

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
    code, status = problem.get("code") or 0, reply.status_code
    if status == httpx.codes.TOO_MANY_REQUESTS or code == _DMS_TOO_FAST:
        # A refusal with no figure comes from Cloudflare, and is about our whole address.
        wait = problem.get("retry_after")
        raise RateLimited(
            wait if isinstance(wait, int | float) else 60, is_global=bool(problem.get("global")) or wait is None
        )
    is_refusal = status in (httpx.codes.FORBIDDEN, httpx.codes.NOT_FOUND)
    if code in _ABOUT_THE_RECIPIENT or (is_refusal and code not in _ABOUT_US):
        raise DiscordUnreachable(f"Discord answered: {problem.get('message')}.", code)
    if status == httpx.codes.UNAUTHORIZED:
        raise NotDelivered("Discord refuses DISCORD_BOT_TOKEN.", hits_all=True)
    raise NotDelivered(f"Discord answered HTTP {status}: {str(problem.get('message', 'no reason'))[:200]}.")
