from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import click

from bazaarghost_dagster.base import processes
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.settings import DatabaseSettings
from bazaarghost_dagster.cli.services.addresses import Address, AddressSettings, reserved_addresses
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores.postgres.cluster import Cluster

DEMO_FOLDER = "demo"
_PORT = click.IntRange(1, 65535)


def port_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--ui-port", type=_PORT, help="The Dagster UI's port. Default: 3000, or any free one.")(
        command
    )
    return click.option("--port", type=_PORT, help="The site's port. Default: 8000, or any free one.")(command)


@contextmanager
def claimed(home: Home, port: int | None, ui_port: int | None) -> Iterator[dict[str, Address]]:
    """Reserve the home and choose its ports. The block ends quietly on Ctrl-C, and the home's Postgres with it."""
    if home.settings(DatabaseSettings).database_url is None:
        Cluster(home).programs()
    with processes.exclusively(home), reserved_addresses(home, port, ui_port) as addresses:
        try:
            with suppress(KeyboardInterrupt):
                yield addresses
        finally:
            if not processes.commands(home):
                Cluster(home).stop()


def run_services(home: Home, addresses: dict[str, Address], when_ready: Callable[[], None]) -> None:
    from bazaarghost_dagster.cli.services.supervisor import supervised

    with supervised(home, addresses, lambda message: click.echo(message, err=True)) as supervisor:
        for label, name in (("Search:", "site"), ("Dagster UI:", "dagster"), ("Ops console:", "console")):
            click.echo(f"{label:13}{addresses[name].url}")
        when_ready()
        click.echo(f"Logs are in {home.path / 'logs'}. Ctrl-C or `bazaarghost down` stops everything.")
        supervisor.watch()


@click.command()
@port_options
@click.pass_obj
def up(home: Home, port: int | None, ui_port: int | None) -> None:
    """Run everything in the foreground: Postgres, the daemon, the Dagster UI, the site and the console."""
    from bazaarghost_dagster.cli.services.settings_check import check_settings
    from bazaarghost_dagster.pipeline.health.settings import check_exposure

    check_settings(home)
    check_exposure(home, home.settings(AddressSettings).console_host)
    has_credentials = home.settings(TwitchSettings).has_credentials

    def advise() -> None:
        if not has_credentials:
            click.echo("Without TWITCH_CLIENT_ID and TWITCH_CLIENT_SECRET, only videos that you add are scanned.")

    with claimed(home, port, ui_port) as addresses:
        run_services(home, addresses, advise)


@click.command()
@click.pass_obj
def down(home: Home) -> None:
    """Stop whatever this home has running."""
    from bazaarghost_dagster.pipeline.scanning.runners.selection import clear_orphans

    stopped = False
    for each in (home, Home(home.path / DEMO_FOLDER)):
        # Commands first, or `up` would restart its services.
        for find in (processes.commands, processes.services):
            if found := find(each):
                processes.stop(found, grace_seconds=45)
                stopped = True
        if each.path.is_dir():
            clear_orphans(each)
        stopped |= Cluster(each).stop()
    click.echo("Stopped." if stopped else "Nothing was running.")
