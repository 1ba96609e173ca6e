from dataclasses import asdict

import click
from rich.console import Console
from rich.progress import Progress

from bazaarghost_dagster.base.errors import BadInput, error_for_status
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import print_json, print_table
from bazaarghost_dagster.pipeline.catalog import card_sources
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.cards import sources
from bazaarghost_dagster.stores.control import waiting_work

_SKIPS_SHOWN = 20
_HOW_TO_START = f"`bazaarghost cards update {card_sources.HOW_BAZAAR}` adds How Bazaar's, or give a folder."


@click.group()
def cards() -> None:
    """Keep the catalogue of cards by which scans read the boards."""


@cards.command()
@click.argument("given", metavar="[SOURCE]...", nargs=-1)
@click.pass_obj
def update(home: Home, given: tuple[str, ...]) -> None:
    """Add a source of cards, or update it now. From then on it is updated weekly.

    SOURCE is `howbazaar`, the address of a site with How Bazaar's API, or a folder that holds items.json and
    images/items/. Without one, this updates all that you have added.
    """
    if not given and not sources(home):
        raise BadInput(f"There is no source of cards yet. {_HOW_TO_START}")
    with open_stores(home) as stores:
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Reading the cards", total=None)
            done = card_sources.update(home, given, lambda count, total: bar.update(task, completed=count, total=total))
        if updated := [source for source in done.sources if not source.problem]:
            waiting_work.announce(stores.control, f"Updated: {counted(done.cards, 'card')}.", "cards")
    for source in updated:
        for reason in source.skipped[:_SKIPS_SHOWN]:
            click.echo(f"Skipped {reason}", err=True)
        rest = " `bazaarghost cards list --json` has them all." if source.skipped[_SKIPS_SHOWN:] else ""
        click.echo(f"{source.address}: {counted(source.cards, 'card')}, {len(source.skipped):,} skipped.{rest}")
    if done.has_changed:
        click.echo(f"New scans use {counted(done.cards, 'card')}. `bazaarghost rescan --cards` improves earlier ones.")
    elif not done.failures:
        click.echo("Nothing has changed.")
    if errors := list(done.failures.values()):
        causes = " ".join(f"{str(error).rstrip('.')}." for error in errors)
        raise error_for_status(errors[0].exit_status, f"{causes} The catalogue has {counted(done.cards, 'card')}.")


@cards.command("list")
@click.option("--json", "as_json", is_flag=True, help="With the reason for each skipped card.")
@click.pass_obj
def list_sources(home: Home, as_json: bool) -> None:
    """Show the sources. Where two have a card of one id, the lower in this list is used."""
    listed = sources(home)
    if as_json:
        print_json([asdict(source) for source in listed])
    elif listed:
        rows = ([each.address, each.cards, len(each.skipped), each.updated_at, each.problem] for each in listed)
        print_table(["source", "cards", "skipped", "updated", "problem"], rows)
    else:
        click.echo(f"No sources of cards. {_HOW_TO_START}")


@cards.command()
@click.argument("source")
@click.pass_obj
def remove(home: Home, source: str) -> None:
    """Stop using a source, and delete the home's copy of its pictures. Stored boards keep their names."""
    with open_stores(home) as stores:
        click.echo(card_sources.remove(stores, source))
