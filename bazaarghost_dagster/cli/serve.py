"""What answers HTTP: `serve`, `console`, and the same site as plain files."""

from pathlib import Path

import click

from bazaarghost_dagster.base import ports
from bazaarghost_dagster.base.errors import PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.services.addresses import Address, AddressSettings
from bazaarghost_dagster.pipeline.health.settings import check_exposure


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="Default: BAZAARGHOST_PORT, or 8080. 0 takes any free one.")
@click.option("--host", help="The address to listen on. Default: BAZAARGHOST_HOST, or loopback.")
@click.pass_obj
def serve(home: Home, port: int | None, host: str | None) -> None:
    """Serve the search site, its API and feeds, and Twitch's webhooks."""
    settings = home.settings(AddressSettings)
    host, port = host or settings.host, (settings.port or 8080) if port is None else port
    with ports.listen(port, host) as listener:
        from bazaarghost_dagster.apps.serving import run
        from bazaarghost_dagster.apps.site.app import check_database, create_app
        from bazaarghost_dagster.stores.search.database import open_search_database

        with open_search_database(home, public=True) as database:
            app = create_app(home, database)
            try:
                check_database(database)
            except (TransientError, PermanentError) as error:
                # Webhooks must still be taken while the search database is away.
                click.echo(f"Searches will fail for now. {error}", err=True)
            click.echo(f"Serving the site at {Address(host, listener.getsockname()[1]).url}")
            run(app, listener)


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), help="Default: BAZAARGHOST_CONSOLE_PORT, or 8001. 0 takes any free one."
)
@click.option("--host", help="Default: BAZAARGHOST_CONSOLE_HOST, or loopback. Any other needs a password.")
@click.pass_obj
def console(home: Home, port: int | None, host: str | None) -> None:
    """Serve the ops console: figures, incidents, and buttons to vet, retry and backfill."""
    from bazaarghost_dagster.apps.console.app import create_app
    from bazaarghost_dagster.apps.serving import run

    settings = home.settings(AddressSettings)
    host, port = host or settings.console_host, (settings.console_port or 8001) if port is None else port
    check_exposure(home, host)
    with ports.listen(port, host) as listener:
        app = create_app(home)
        click.echo(f"Serving the console at {Address(host, listener.getsockname()[1]).url}")
        run(app, listener)


@click.group()
def site() -> None:
    """Work with the public site."""


@site.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="dist/site")
@click.pass_obj
def build(home: Home, folder: Path) -> None:
    """Write the site to FOLDER (default: dist/site), ready for any static host."""
    from bazaarghost_dagster.apps.site.export import export_site

    built = export_site(home, folder)
    click.echo(f"Wrote the site to {folder}.")
    if built.server == "./":
        click.echo("Neither SUPABASE_URL nor BAZAARGHOST_SERVER_URL is set, so its host must answer rest/v1/ itself.")
    elif built.server is None:
        click.echo("BAZAARGHOST_SERVER_URL is not set, so it offers no feeds and its links have no previews.")
