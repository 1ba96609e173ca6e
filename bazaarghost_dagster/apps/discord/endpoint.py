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

from bazaarghost_dagster.apps.discord import commands, searching
from bazaarghost_dagster.apps.discord.interactions import AUTOCOMPLETE, COMMAND, MENU_CHOICE, PING, Interaction
from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.settings import SiteSettings
from bazaarghost_dagster.platforms.discord import Discord, Post
from bazaarghost_dagster.platforms.settings import DiscordSettings
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.search.database import SearchDatabase
from bazaarghost_dagster.stores.search.failures import Refused

MAX_BODY_BYTES = 256 * 1024
FRESH_SECONDS = 300
PATIENCE_SECONDS = 2.0
_PONG, _ANSWER, _ANSWER_TO_FOLLOW, _CHOICES = 1, 4, 5, 8
_PRIVATE = 64  # a flag: only whoever asked sees the answer
_log = logging.getLogger(__name__)

AskSearch = Callable[[Callable[[SearchDatabase], Any]], Awaitable[Any]]


def discord_route(home: Home, ask_search: AskSearch) -> Route:
    settings, site = home.settings(DiscordSettings), home.settings(SiteSettings)

    def about_followers(asked: Interaction) -> str:
        with open_stores(home) as stores:
            return commands.ABOUT_FOLLOWERS[asked.command](asked, stores)

    async def answer(asked: Interaction) -> Post:
        try:
            if asked.type == MENU_CHOICE or asked.command == "search":
                find = searching.post_fight if asked.type == MENU_CHOICE else searching.search
                found: Post = await ask_search(lambda database: find(asked, database, site))
                return found
            if asked.command in commands.ABOUT_FOLLOWERS:
                return Post(await run_in_threadpool(about_followers, asked))
        except (GhostError, psycopg.Error) as error:
            if isinstance(error, Refused) and error.code.startswith("22"):
                return Post("That cannot be searched for.")
            _log.warning("%s", error)
            return Post("That did not work just now. Try again in a minute.")
        return Post(commands.help_text())

    async def finish(asked: Interaction, answering: "asyncio.Future[Post]") -> None:
        def edit(post: Post) -> None:
            with Discord(settings) as discord:
                discord.finish_answer(asked.application_id, asked.token, post)

        try:
            await run_in_threadpool(edit, await answering)
        except GhostError as error:
            _log.warning("%s", error)

    async def suggest(asked: Interaction) -> Any:
        try:
            return await ask_search(lambda database: searching.suggestions(asked, database))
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
        if asked.type not in (COMMAND, MENU_CHOICE, AUTOCOMPLETE) or not asked.user_id:
            return PlainTextResponse("The bot has only commands and a menu.", 400)

        working = asyncio.ensure_future(suggest(asked) if asked.type == AUTOCOMPLETE else answer(asked))
        await asyncio.wait([working], timeout=PATIENCE_SECONDS)
        if asked.type == AUTOCOMPLETE:
            return JSONResponse({"type": _CHOICES, "data": {"choices": working.result() if working.done() else []}})
        if not working.done():
            # Who will see an answer is settled as it is promised.
            promise = {"type": _ANSWER_TO_FOLLOW, "data": {"flags": 0 if asked.type == MENU_CHOICE else _PRIVATE}}
            return JSONResponse(promise, background=BackgroundTask(finish, asked, working))
        post = working.result()
        return JSONResponse({"type": _ANSWER, "data": post.body(0 if post.is_public else _PRIVATE)})

    return Route("/discord", receive, methods=["POST"], max_body_size=MAX_BODY_BYTES)


def _is_signed(public_key: str | None, headers: Mapping[str, str], body: bytes) -> bool:
    timestamp, signature = headers.get("x-signature-timestamp", ""), headers.get("x-signature-ed25519", "")
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key or ""))
        key.verify(bytes.fromhex(signature), timestamp.encode() + body)
        return abs(time.time() - int(timestamp)) <= FRESH_SECONDS
    except (InvalidSignature, ValueError):
        return False
