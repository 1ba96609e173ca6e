"""`bazaarghost console`: the operator's web pages."""

import click

from bazaarghost_dagster.base import ports
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.services.addresses import Address, AddressSettings


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), help="Default: BAZAARGHOST_CONSOLE_PORT, or 8001. 0 takes any free one."
)
@click.option("--host", help="Default: BAZAARGHOST_CONSOLE_HOST, or loopback. Any other needs a password.")
@click.pass_obj
def console(home: Home, port: int | None, host: str | None) -> None:
    """Serve the ops console: figures, incidents, and buttons to vet, retry and backfill."""
    from bazaarghost_dagster.apps.console.app import check_exposure, create_app
    from bazaarghost_dagster.apps.serving import run

    settings = home.settings(AddressSettings)
    host, port = host or settings.console_host, (settings.console_port or 8001) if port is None else port
    check_exposure(home, host)
    with ports.listen(port, host) as listener:
        app = create_app(home)
        click.echo(f"Serving the console at {Address(host, listener.getsockname()[1]).url}")
        run(app, listener)
