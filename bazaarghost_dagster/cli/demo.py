import os
import shutil
import sys
import webbrowser

import click

from bazaarghost_dagster.base.home import CONFIG_FILE, Home
from bazaarghost_dagster.base.processes import registered
from bazaarghost_dagster.cli.up import DEMO_FOLDER, claimed, port_options, run_services
from bazaarghost_dagster.stores.postgres.cluster import Cluster

_OURS = ("BAZAARGHOST_", "SUPABASE_", "TWITCH_", "YOUTUBE_", "SFOT_", "DISCORD_", "PUSH_")
_KEPT = ("BAZAARGHOST_POSTGRES_BIN", "BAZAARGHOST_HOST", "SFOT_FONT")


@click.command()
@port_options
@click.pass_obj
def demo(home: Home, port: int | None, ui_port: int | None) -> None:
    """Run the whole product on drawn VODs and a local stand-in for Twitch."""
    from bazaarghost_dagster.demo.double import TwitchDouble
    from bazaarghost_dagster.demo.stage import FOLLOWED, FOLLOWER, set_stage

    # A home of its own and none of the operator's settings: made-up matchups must never reach a real database.
    for key in [key for key in os.environ if key.startswith(_OURS)]:
        del os.environ[key]
    settings = {key: home.values[key] for key in _KEPT if key in home.values}
    home = Home(home.path / DEMO_FOLDER, settings)
    with registered(home), claimed(home, port, ui_port) as addresses, TwitchDouble() as twitch:
        _empty(home)
        settings.update(
            twitch.environment() | twitch.messaging_environment(), BAZAARGHOST_SERVER_URL=addresses["site"].url
        )
        (home.path / CONFIG_FILE).write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        click.echo("Drawing three short VODs...")
        set_stage(twitch, home.folder("videos"))
        names = _index(home)

        def invite() -> None:
            for message in twitch.discord.messages_to(FOLLOWER):
                click.echo(f"\nA follower of {FOLLOWED} has this DM from the stand-in for Discord:\n{message}")
            click.echo(f"\nNames to try: {', '.join(names)}")
            click.echo(f"In another terminal: BAZAARGHOST_HOME={home.path} {sys.argv[0]} search {names[0]}\n")
            if sys.stdout.isatty() and (os.environ.get("DISPLAY") or sys.platform == "darwin"):
                webbrowser.open(addresses["dagster"].url)
                webbrowser.open(addresses["site"].url)

        run_services(home, addresses, invite)


def _empty(home: Home) -> None:
    """The last demo's links point at a double that is gone."""
    Cluster(home).stop()
    for name in ("postgres", "lake", "dagster", "videos", "previews", "twitch", "cards"):
        shutil.rmtree(home.path / name, ignore_errors=True)


def _index(home: Home) -> list[str]:
    """Take the path that `up` would, and return the names that were found."""
    from bazaarghost_dagster.cli.running import open_jobs
    from bazaarghost_dagster.demo.cards import write_catalogue
    from bazaarghost_dagster.demo.stage import FOLLOWED, FOLLOWER, VETTED
    from bazaarghost_dagster.orchestration import jobs
    from bazaarghost_dagster.pipeline.catalog import card_sources, vetting
    from bazaarghost_dagster.stores.control import chunks, followers
    from bazaarghost_dagster.stores.lake.public import searchable_names
    from bazaarghost_dagster.stores.lake.warehouse import open_warehouse

    click.echo("Cataloging them through Dagster...")
    with open_jobs(home) as pipeline:
        control = pipeline.stores.control
        card_sources.ask_for(home, str(write_catalogue(home.folder("drawn-cards"))))
        pipeline.run(jobs.CARDS)
        pipeline.run(jobs.DISCOVER)
        for login in VETTED:
            vetting.approve(pipeline.stores, vetting.known_streamer(control, login))
        followers.follow(control, followers.enrol(control, "discord", FOLLOWER), followers.Follow(FOLLOWED, True, None))
        pipeline.run(jobs.CATALOG)
        pipeline.scan_and_publish(chunks.keys_of(chunks.select(control, chunks.Selection())))
        pipeline.run(jobs.NOTIFY)
        with open_warehouse(pipeline.stores) as session:
            return searchable_names(session)
