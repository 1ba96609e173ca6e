"""`bazaarghost site`: the public site as plain files."""

from pathlib import Path

import click

from bazaarghost_dagster.base.home import Home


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
