"""`bazaarghost serve`: the public server."""

import click

from bazaarghost_dagster.base import ports
from bazaarghost_dagster.base.errors import PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.services.addresses import Address, AddressSettings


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
