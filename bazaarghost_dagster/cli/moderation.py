import sys
from typing import get_args

import click

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.deciding import then_publish, undo_option
from bazaarghost_dagster.cli.output import plain
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.publishing.hide_plan import plan_hide, with_near_names
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import decisions
from bazaarghost_dagster.stores.control.decisions import CorrectedWinner


@click.command()
@click.argument("matchup_id")
@click.argument("name", required=False)
@click.option("--winner", type=click.Choice(get_args(CorrectedWinner)), help="Who really won.")
@undo_option
@click.pass_obj
def correct(home: Home, matchup_id: str, name: str | None, winner: CorrectedWinner | None, undo: bool) -> None:
    """Give a matchup the right name, or the right winner."""
    if (name is None and winner is None) != undo:
        raise click.UsageError("Give either a NAME, a --winner or both; or --undo.")
    with then_publish(home, alone=True) as stores, stores.control.transaction():
        if undo:
            moderation.undo_corrections(stores, matchup_id)
        if name is not None:
            moderation.correct_name(stores, matchup_id, name)
        if winner:
            moderation.correct_winner(stores, matchup_id, winner)
    shown = [name, winner and ("no result" if winner == "unknown" else f"that the {winner} won")]
    click.echo(
        f"{matchup_id} now shows {' and '.join(filter(None, shown)) or 'the name and result as they were read'}."
    )


@click.command()
@click.argument("matchup_id")
@undo_option
@click.pass_obj
def remove(home: Home, matchup_id: str, undo: bool) -> None:
    """Remove a false detection."""
    with then_publish(home, withdraws=not undo, alone=True) as stores:
        moderation.set_removed(stores, matchup_id, not undo)
    click.echo(f"{matchup_id} is {'back' if undo else 'removed'}.")


@click.group()
def hide() -> None:
    """Hide a player or a streamer who asks, or a video."""


@hide.command()
@click.argument("name")
@click.option("--dry-run", is_flag=True, help="Only show which fights would go.")
@click.option("--yes", is_flag=True, help="Do not ask. Nor does it ask without a terminal.")
@undo_option
@click.pass_obj
def player(home: Home, name: str, dry_run: bool, yes: bool, undo: bool) -> None:
    """Hide a player's matchups, past and future, after showing which."""
    if undo:
        if dry_run:
            raise click.UsageError("--dry-run shows what a hide takes, so give it without --undo.")
        with then_publish(home) as stores:
            plan = moderation.set_player_hidden(stores, name, False)
        so_far = "" if plan.fights is None else f" ({counted(plan.fights, 'matchup')} so far)"
        click.echo(f"{plan.name} is no longer hidden{so_far}.")
        return
    if is_shown := dry_run or (sys.stdin.isatty() and not yes):
        with open_stores(home) as stores:
            plan = with_near_names(stores, plan_hide(stores, name))
        click.echo("\n".join(map(plain, plan.sentences())))
        question = "Hide this name ahead of its first fight?" if plan.fights == 0 else "Hide them?"
        if dry_run or not click.confirm(question, err=True):
            click.echo("Nothing was changed.")
            return
    with then_publish(home, withdraws=True) as stores:
        plan = moderation.hide_player(stores, name)
        if not is_shown:
            click.echo("\n".join(map(plain, with_near_names(stores, plan).sentences())))
    click.echo(plan.outcome())


@hide.command("video")
@click.argument("video")
@undo_option
@click.pass_obj
def hide_video(home: Home, video: str, undo: bool) -> None:
    """Take a video out of search, and stop scanning it.

    VIDEO is its id, its link or its path.
    """
    from bazaarghost_dagster.pipeline.catalog.added import find_video  # which loads every platform's client

    with then_publish(home, withdraws=not undo) as stores:
        vod_id = find_video(stores, video)
        moderation.set_video_hidden(stores, vod_id, not undo)
        is_private = decisions.withheld_videos(stores.control).get(vod_id) == "private"
    state = "no longer hidden" if undo else "hidden, and will not be scanned further"
    click.echo(f"Video {vod_id} is {state}{', but its address keeps it private' if is_private else ''}.")


@hide.command()
@click.argument("channel")
@undo_option
@click.pass_obj
def streamer(home: Home, channel: str, undo: bool) -> None:
    """Hide a streamer's videos, and stop scanning them."""
    from bazaarghost_dagster.pipeline.catalog.vetting import known_streamer  # which loads every platform's client

    with then_publish(home, withdraws=not undo) as stores:
        found = known_streamer(stores.control, channel)
        moderation.set_streamer_hidden(stores, found.streamer_id, not undo)
    state = "no longer hidden; vet them to resume scanning" if undo else "hidden and unvetted"
    click.echo(f"{plain(found.display_name)} is {state}.")
