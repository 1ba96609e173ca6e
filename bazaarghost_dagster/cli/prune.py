from dataclasses import asdict, astuple
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

import click

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import print_json, print_table
from bazaarghost_dagster.pipeline.upkeep import pruning
from bazaarghost_dagster.pipeline.upkeep.selection import Order, Rule
from bazaarghost_dagster.pipeline.upkeep.settings import UpkeepSettings
from bazaarghost_dagster.stores import Stores, open_stores

_PATIENCE_SECONDS = 20


@click.command()
@click.option("--older-than", type=click.IntRange(0, 36_500), metavar="DAYS", help="What was archived this long ago.")
@click.option("--keep", type=click.IntRange(min=0), metavar="MATCHUPS", help="Go on until at most so many are left.")
@click.option("--by", "order", type=click.Choice(["age", "value"]), help="What goes first to get there.")
@click.option("--format", "kind", type=click.Choice(["ndjson", "csv"]), default="ndjson", show_default=True)
@click.option("--to", "folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path), help="A folder.")
@click.option("--dry-run", is_flag=True, help="Count what would go, and change nothing.")
@click.option("--history", is_flag=True, help="List the earlier prunes instead.")
@click.option("--json", "as_json", is_flag=True)
@click.pass_obj
def prune(
    home: Home,
    older_than: int | None,
    keep: int | None,
    order: Order | None,
    kind: Literal["ndjson", "csv"],
    folder: Path | None,
    dry_run: bool,
    history: bool,
    as_json: bool,
) -> None:
    """Export part of the archive, verify the export, and purge that part.

    Without --older-than or --keep, they are BAZAARGHOST_ARCHIVE_DAYS and BAZAARGHOST_ARCHIVE_CAP.
    Only an NDJSON export can be imported again.
    """
    settings = home.settings(UpkeepSettings)
    if older_than is None and keep is None:
        older_than, keep = settings.archive_days, settings.archive_cap
    before = None if older_than is None else datetime.now(UTC) - timedelta(days=older_than)
    with open_stores(home) as stores:
        if history:
            _print_history(stores, as_json)
            return
        rule = Rule(before, keep, order or settings.prune_by)
        outcome = pruning.prune(stores, rule, kind=kind, folder=folder, dry_run=dry_run)
        if as_json:
            print_json(asdict(outcome) | {"dry_run": dry_run})
        else:
            click.echo(_summary(outcome, dry_run))
        if outcome.export:
            try:
                stores.lake.free_space(_PATIENCE_SECONDS)
            except TransientError:
                click.echo("The lake is being read, so the space is freed by its nightly compaction.", err=True)


def _summary(outcome: pruning.Pruning, dry_run: bool) -> str:
    gone = f"{counted(outcome.matchups, 'matchup')} of {counted(outcome.videos, 'video')}"
    left = f"{counted(outcome.matchups_left, 'matchup')} of {counted(outcome.videos_left, 'video')}"
    if outcome.export:
        return f"Exported to {outcome.export}\nPurged {gone}. The archive now holds {left}."
    if dry_run and outcome.videos:
        return f"Would export and purge {gone}, leaving {left} in the archive."
    return f"Nothing is due to be pruned. The archive holds {left}."


def _print_history(stores: Stores, as_json: bool) -> None:
    past = pruning.history(stores)
    if as_json:
        print_json([asdict(each) for each in past])
    else:
        headers = ["when (UTC)", "videos", "matchups", "videos left", "matchups left", "bytes", "export"]
        print_table(headers, map(astuple, past))
