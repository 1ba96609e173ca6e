"""`bazaarghost discord`: set up the bot."""

import click

from bazaarghost_dagster.apps.discord.commands import DEFINITIONS
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.platforms.discord import Discord
from bazaarghost_dagster.platforms.settings import DiscordSettings


@click.group()
def discord() -> None:
    """Set up the Discord bot."""


@discord.command()
@click.pass_obj
def register(home: Home) -> None:
    """Install the bot's commands, replacing any that the application has."""
    settings = home.settings(DiscordSettings)
    if not (settings.application_id and settings.bot_token):
        raise BadInput("Set DISCORD_APPLICATION_ID and DISCORD_BOT_TOKEN.")
    with Discord(settings) as client:
        installed = client.set_commands(DEFINITIONS)
    click.echo(f"Installed {', '.join('/' + command['name'] for command in installed)}.")
    click.echo(f"Add the bot to a server at {settings.invitation}")
