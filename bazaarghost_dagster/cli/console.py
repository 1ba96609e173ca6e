"""`bazaarghost console`: the operator's web pages."""

import click

from bazaarghost_dagster.base import ports
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.services.addresses import Address


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8001, show_default=True, help="0 takes any free port.")
@click.option("--host", default=ports.LOOPBACK, show_default=True, help="Off loopback, a password must be set.")
@click.pass_obj
def console(home: Home, port: int, host: str) -> None:
    """Serve the ops console: figures, incidents, and buttons to vet, retry and backfill."""
    from bazaarghost_dagster.apps.console.app import check_exposure, create_app
    from bazaarghost_dagster.apps.serving import run

    check_exposure(home, host)
    with ports.listen(port, host) as listener:
        app = create_app(home)
        click.echo(f"Serving the console at {Address(host, listener.getsockname()[1]).url}")
        run(app, listener)
