import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

import click

from bazaarghost_dagster.base.errors import BadInput, GhostError, LakeDamaged, PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import plain, print_json, print_table
from bazaarghost_dagster.pipeline.catalog.vetting import known_streamer
from bazaarghost_dagster.pipeline.publishing import holding, moderation
from bazaarghost_dagster.pipeline.publishing.hide_plan import plan_hide
from bazaarghost_dagster.pipeline.publishing.publisher import model_and_publish
from bazaarghost_dagster.pipeline.publishing.visitors import drain_reports
from bazaarghost_dagster.pipeline.publishing.withdrawing import withdraw_without_lake
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control import decisions, held_names, unpublished
from bazaarghost_dagster.stores.control.decisions import CorrectedWinner
from bazaarghost_dagster.stores.control.waiting_work import announce

_undo = click.option("--undo", is_flag=True, help="Take the decision back.")
_streamer = click.option("--streamer", "channel", help="Only for this channel, or this video that has none.")
_REPORT_ID = click.IntRange(1, 2**62)


@contextmanager
def _then_publish(home: Home, *, withdraws: bool = False, alone: bool = False) -> Iterator[Stores]:
    """A failing SQL test or a damaged lake holds back any decision but one that `withdraws` something.

    With `alone`, the other videos that wait to be published, which may be thousands, go on waiting.
    """
    with open_stores(home) as stores:
        earlier = {change.revision for change in unpublished.changes(stores.control)}
        yield stores
        touched = [change.vod_id for change in unpublished.changes(stores.control) if change.revision not in earlier]
        try:
            try:
                model_and_publish(stores, among=touched if alone else None)
            except (LakeDamaged, OSError) as damage:
                if not withdraws:
                    raise
                withdraw_without_lake(stores)
                click.echo(f"This is out of search, but nothing else can be published: {damage}", err=True)
                return
            for change in unpublished.changes(stores.control, touched):
                if change.held_by and not withdraws:
                    raise PermanentError(f"VOD {change.vod_id} fails the test {change.held_by}.")
        except GhostError as error:
            error.args = (f"The decision is saved, but not published yet: {error}",)
            raise
        announce(stores.control, "By a decision of the operator's.", "matchups", "published")


@click.command()
@click.argument("matchup_id")
@click.argument("name", required=False)
@click.option("--winner", type=click.Choice(get_args(CorrectedWinner)), help="Who really won.")
@_undo
@click.pass_obj
def correct(home: Home, matchup_id: str, name: str | None, winner: CorrectedWinner | None, undo: bool) -> None:
    """Give a matchup the right name, or the right winner."""
    if (name is None and winner is None) != undo:
        raise click.UsageError("Give either a NAME, a --winner or both; or --undo.")
    with _then_publish(home, alone=True) as stores, stores.control.transaction():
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
@_undo
@click.pass_obj
def remove(home: Home, matchup_id: str, undo: bool) -> None:
    """Remove a false detection."""
    with _then_publish(home, withdraws=not undo, alone=True) as stores:
        moderation.set_removed(stores, matchup_id, not undo)
    click.echo(f"{matchup_id} is {'back' if undo else 'removed'}.")


@click.group()
def hide() -> None:
    """Hide a player or a streamer who asks, or a video."""


@hide.command()
@click.argument("name")
@click.option("--dry-run", is_flag=True, help="Only show which fights would go.")
@click.option("--yes", is_flag=True, help="Do not ask. Nor does it ask without a terminal.")
@_undo
@click.pass_obj
def player(home: Home, name: str, dry_run: bool, yes: bool, undo: bool) -> None:
    """Hide a player's matchups, past and future, after showing which."""
    if undo:
        if dry_run:
            raise click.UsageError("--dry-run shows what a hide takes, so give it without --undo.")
        with _then_publish(home) as stores:
            plan = moderation.set_player_hidden(stores, name, False)
        so_far = "" if plan.fights is None else f" ({counted(plan.fights, 'matchup')} so far)"
        click.echo(f"{plan.name} is no longer hidden{so_far}.")
        return
    if is_shown := dry_run or (sys.stdin.isatty() and not yes):
        with open_stores(home) as stores:
            plan = plan_hide(stores, name)
        click.echo("\n".join(map(plain, plan.sentences())))
        question = "Hide this name ahead of its first fight?" if plan.fights == 0 else "Hide them?"
        if dry_run or not click.confirm(question, err=True):
            click.echo("Nothing was changed.")
            return
    with _then_publish(home, withdraws=True) as stores:
        plan = moderation.hide_player(stores, name)
        if not is_shown:
            click.echo("\n".join(map(plain, plan.sentences())))
    click.echo(plan.outcome())


@hide.command("video")
@click.argument("video")
@_undo
@click.pass_obj
def hide_video(home: Home, video: str, undo: bool) -> None:
    """Take a video out of search, and stop scanning it.

    VIDEO is its id, its link or its path.
    """
    with _then_publish(home, withdraws=not undo) as stores:
        vod_id = moderation.find_video(stores, video)
        moderation.set_video_hidden(stores, vod_id, not undo)
        is_private = decisions.withheld_videos(stores.control).get(vod_id) == "private"
    state = "no longer hidden" if undo else "hidden, and will not be scanned further"
    click.echo(f"Video {vod_id} is {state}{', but its address keeps it private' if is_private else ''}.")


@hide.command()
@click.argument("channel")
@_undo
@click.pass_obj
def streamer(home: Home, channel: str, undo: bool) -> None:
    """Hide a streamer's videos, and stop scanning them."""
    with _then_publish(home, withdraws=not undo) as stores:
        found = known_streamer(stores.control, channel)
        moderation.set_streamer_hidden(stores, found.streamer_id, not undo)
    state = "no longer hidden; vet them to resume scanning" if undo else "hidden and unvetted"
    click.echo(f"{plain(found.display_name)} is {state}.")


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
    with _then_publish(home) as stores:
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
    with _then_publish(home, withdraws=True) as stores:
        outcomes = [holding.decide(stores.control, each, "kept_out") for each in _held_names(stores, name, channel)]
    click.echo("\n".join(map(plain, outcomes)))


def _held_names(stores: Stores, name: str, channel: str | None) -> list[held_names.HeldName]:
    is_subject = channel in {each.subject for each in held_names.listed(stores.control)}
    subject = known_streamer(stores.control, channel).streamer_id if channel and not is_subject else channel
    return holding.find(stores.control, name, subject)


@click.group()
def reports() -> None:
    """Review visitors' reports of wrong names and results."""


@reports.command("list")
@click.option("--json", "as_json", is_flag=True)
@click.pass_obj
def list_reports(home: Home, as_json: bool) -> None:
    """Show the open reports, oldest first."""
    with open_stores(home) as stores:
        drain_reports(stores)
        rows = moderation.open_reports(stores)
    if as_json:
        print_json(rows)
    else:
        print_table(["report", "matchup", "shown", "suggested", "reported (UTC)"], map(_report_cells, rows))


def _report_cells(row: dict[str, Any]) -> list[object]:
    change = [row["name"], row["suggested_name"]]
    if row["suggested_winner"]:
        change = [f"{row['winner'] or 'unknown who'} won", f"{row['suggested_winner']} won"]
    return [row["report_id"], row["matchup_id"], *change, row["reported_at"]]


@reports.command()
@click.argument("report_id", type=_REPORT_ID)
@click.pass_obj
def accept(home: Home, report_id: int) -> None:
    """Make a report's suggestion the matchup's name or winner."""
    with _then_publish(home) as stores:
        moderation.accept_report(stores, report_id)
    click.echo(f"Report {report_id} is accepted.")


@reports.command()
@click.argument("report_id", type=_REPORT_ID, required=False)
@click.option("--all", "everything", is_flag=True, help="Close every open report, as after a flood.")
@click.pass_obj
def dismiss(home: Home, report_id: int | None, everything: bool) -> None:
    """Close a report and change nothing."""
    if (report_id is None) != everything:
        raise click.UsageError("Give either a REPORT_ID or --all.")
    with open_stores(home) as stores:
        if report_id is None:
            click.echo(f"Dismissed {counted(moderation.dismiss_all_reports(stores), 'report')}.")
            return
        moderation.close_report(stores, report_id, "dismissed")
    click.echo(f"Report {report_id} is dismissed.")
