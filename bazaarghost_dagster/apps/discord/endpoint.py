"""`POST /discord`: verify the signature, and answer within Discord's three seconds."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import psycopg
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic import ValidationError
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.apps.discord import commands
from bazaarghost_dagster.apps.discord.interactions import AUTOCOMPLETE, COMMAND, PING, Interaction
from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.settings import SiteSettings
from bazaarghost_dagster.platforms.discord import PRIVATE, Discord, DiscordSettings, quiet_message
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.search.database import SearchDatabase
from bazaarghost_dagster.stores.search.failures import Refused

MAX_BODY_BYTES = 256 * 1024
FRESH_SECONDS = 300
PATIENCE_SECONDS = 2.0
_PONG, _ANSWER, _ANSWER_TO_FOLLOW, _CHOICES = 1, 4, 5, 8
_log = logging.getLogger(__name__)

AskSearch = Callable[[Callable[[SearchDatabase], Any]], Awaitable[Any]]


def discord_route(home: Home, ask_search: AskSearch) -> Route:
    settings, site = home.settings(DiscordSettings), home.settings(SiteSettings).public_url

    def about_followers(asked: Interaction) -> str:
        with open_stores(home) as stores:
            return commands.ABOUT_FOLLOWERS[asked.command](asked, stores)

    async def answer(asked: Interaction) -> str:
        try:
            if asked.command == "search":
                return str(await ask_search(lambda database: commands.search(asked, database, site)))
            if asked.command in commands.ABOUT_FOLLOWERS:
                return await run_in_threadpool(about_followers, asked)
        except (GhostError, psycopg.Error) as error:
            if isinstance(error, Refused) and error.code.startswith("22"):
                return "That cannot be searched for."
            _log.warning("%s", error)
            return "That did not work just now. Try again in a minute."
        return commands.help_text()

    async def finish(asked: Interaction, answering: "asyncio.Future[str]") -> None:
        def edit(content: str) -> None:
            with Discord(settings) as discord:
                discord.finish_answer(asked.application_id, asked.token, content)

        try:
            await run_in_threadpool(edit, await answering)
        except GhostError as error:
            _log.warning("%s", error)

    async def suggest(asked: Interaction) -> Any:
        try:
            return await ask_search(lambda database: commands.suggestions(asked, database))
        except GhostError:
            return []

    async def receive(request: Request) -> Response:
        try:
            if not _is_signed(settings.public_key, request.headers, body := await request.body()):
                return PlainTextResponse("The signature is bad or stale.", 401)
            asked = Interaction.model_validate_json(body)
        except (ClientDisconnect, ValidationError):
            return PlainTextResponse("That is not an interaction.", 400)
        if asked.type == PING:
            return JSONResponse({"type": _PONG})
        if asked.type not in (COMMAND, AUTOCOMPLETE) or not asked.user_id:
            return PlainTextResponse("The bot has only commands.", 400)

        working = asyncio.ensure_future(suggest(asked) if asked.type == AUTOCOMPLETE else answer(asked))
        await asyncio.wait([working], timeout=PATIENCE_SECONDS)
        if asked.type == AUTOCOMPLETE:
            return JSONResponse({"type": _CHOICES, "data": {"choices": working.result() if working.done() else []}})
        if not working.done():
            later = BackgroundTask(finish, asked, working)
            return JSONResponse({"type": _ANSWER_TO_FOLLOW, "data": {"flags": PRIVATE}}, background=later)
        return JSONResponse({"type": _ANSWER, "data": quiet_message(working.result(), PRIVATE)})

    return Route("/discord", receive, methods=["POST"], max_body_size=MAX_BODY_BYTES)


def _is_signed(public_key: str | None, headers: Mapping[str, str], body: bytes) -> bool:
    timestamp, signature = headers.get("x-signature-timestamp", ""), headers.get("x-signature-ed25519", "")
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key or ""))
        key.verify(bytes.fromhex(signature), timestamp.encode() + body)
        return abs(time.time() - int(timestamp)) <= FRESH_SECONDS
    except (InvalidSignature, ValueError):
        return False
