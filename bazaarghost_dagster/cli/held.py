import click

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.deciding import then_publish
from bazaarghost_dagster.cli.output import plain, print_json, print_table
from bazaarghost_dagster.pipeline.catalog.vetting import known_streamer
from bazaarghost_dagster.pipeline.publishing import holding
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control import held_names

_streamer = click.option("--streamer", "channel", help="Only for this channel, or this video that has none.")


@click.group()
def held() -> None:
    """Decide on names that are held back because they keep repeating."""


@held.command("list")
@click.option("--json", "as_json", is_flag=True)
@click.pass_obj
def list_held(home: Home, as_json: bool) -> None:
    """Show the held names, the undecided first. The console shows their crops."""
    with open_stores(home) as stores:
        found = held_names.listed(stores.control)
    if as_json:
        print_json(list(map(vars, found)))
    else:
        rows = ([each.name, each.streamer, (each.decision or "undecided").replace("_", " ")] for each in found)
        print_table(["name", "streamer", "decision"], rows)


@held.command()
@click.argument("name")
@_streamer
@click.pass_obj
def release(home: Home, name: str, channel: str | None) -> None:
    """Let a real opponent's name into search, and tell its followers."""
    with then_publish(home) as stores:
        first, *others = found = _held_names(stores, name, channel)
        if others:
            raise BadInput(f"Give --streamer, as it is held for {', '.join(plain(each.streamer) for each in found)}.")
        outcome = holding.decide(stores.control, first, "released")
    click.echo(plain(outcome))


@held.command()
@click.argument("name")
@_streamer
@click.pass_obj
def keep(home: Home, name: str, channel: str | None) -> None:
    """Keep a name out of search, and close its problem. This also takes a release back."""
    with then_publish(home, withdraws=True) as stores:
        outcomes = [holding.decide(stores.control, each, "kept_out") for each in _held_names(stores, name, channel)]
    click.echo("\n".join(map(plain, outcomes)))


def _held_names(stores: Stores, name: str, channel: str | None) -> list[held_names.HeldName]:
    is_subject = channel in {each.subject for each in held_names.listed(stores.control)}
    subject = known_streamer(stores.control, channel).streamer_id if channel and not is_subject else channel
    return holding.find(stores.control, name, subject)
