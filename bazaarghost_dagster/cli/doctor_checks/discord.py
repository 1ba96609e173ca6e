"""Checks of the Discord bot's set-up."""

from collections.abc import Iterator
from typing import Any

import httpx

from bazaarghost_dagster.apps.discord.commands import DEFINITIONS
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.doctor_checks.findings import Broken, Finding, Skipped, check, needed
from bazaarghost_dagster.platforms.discord import Discord
from bazaarghost_dagster.platforms.messaging import post_once
from bazaarghost_dagster.platforms.settings import DiscordSettings

_NO_APPLICATION = "It needs the Discord application."


def discord_findings(home: Home) -> Iterator[Finding]:
    application: dict[str, Any] = {}
    yield _application(home, application)
    yield _commands(home, application)
    yield _endpoint(application)


@check(
    "Discord application",
    "The bot's token belongs to the application with this id and public key.",
    "Copy all three from the application's pages at https://discord.com/developers/applications.",
)
def _application(home: Home, found: dict[str, Any]) -> str:
    settings = home.settings(DiscordSettings)
    given = {
        "DISCORD_APPLICATION_ID": settings.application_id,
        "DISCORD_PUBLIC_KEY": settings.public_key,
        "DISCORD_BOT_TOKEN": settings.bot_token,
    }
    if not any(given.values()):
        raise Skipped("The Discord bot is not set up.")
    if missing := [key for key, value in given.items() if not value]:
        raise Broken(f"Not set: {', '.join(missing)}.")
    with Discord(settings) as discord:
        application = discord.application()
    if application["id"] != settings.application_id:
        raise Broken(f"The token is that of application {application['id']}.")
    if application["verify_key"].lower() != str(settings.public_key).lower():
        raise Broken("DISCORD_PUBLIC_KEY is not this application's.")
    found.update(application)
    return f"It is {application['name']}."


@check("Discord commands", "The application has our commands.", "Run `bazaarghost discord register`.")
def _commands(home: Home, application: dict[str, Any]) -> str:
    needed(application, _NO_APPLICATION)
    with Discord(home.settings(DiscordSettings)) as discord:
        installed = {command["name"] for command in discord.commands()}
    if missing := [f"/{command['name']}" for command in DEFINITIONS if command["name"] not in installed]:
        raise Broken(f"It lacks {', '.join(missing)}.")
    return f"All {len(DEFINITIONS)} are installed."


@check(
    "Discord endpoint",
    "The application's Interactions Endpoint URL reaches our server, which refuses an unsigned request.",
    "With the server running, set it to https://YOUR_SERVER/discord on the application's General Information page.",
)
def _endpoint(application: dict[str, Any]) -> str:
    if not (url := needed(application, _NO_APPLICATION).get("interactions_endpoint_url")):
        raise Broken("The application has none.")
    if (status := post_once(url, url, json={"type": 1}).status_code) != httpx.codes.UNAUTHORIZED:
        raise Broken(f"{url} answered HTTP {status}, not 401.")
    return f"{url} answers."
