"""`bazaarghost serve`: the public server."""

import click

from bazaarghost_dagster.base import ports
from bazaarghost_dagster.base.errors import PermanentError, TransientError
from bazaarghost_dagster.base.home import Home


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True, help="0 takes any free port.")
@click.option("--host", default=ports.LOOPBACK, show_default=True, help="The address to listen on.")
@click.pass_obj
def serve(home: Home, port: int, host: str) -> None:
    """Serve the search site, its API and feeds, and Twitch's webhooks."""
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
            shown_host = f"[{host}]" if ":" in host else host
            click.echo(f"Serving the site at http://{shown_host}:{listener.getsockname()[1]}")
            run(app, listener)
