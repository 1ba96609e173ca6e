"""`bazaarghost import FOLDER`: bring over the earlier Bazaar Ghost's tables, and say how it went."""

from collections import Counter
from pathlib import Path

import click

from bazaarghost_dagster.base.errors import BadInput, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import plain, progress_bar
from bazaarghost_dagster.pipeline.upkeep.earlier_index.converting import earlier_vods
from bazaarghost_dagster.pipeline.upkeep.earlier_index.importing import import_index
from bazaarghost_dagster.pipeline.upkeep.earlier_index.tables import read_tables
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import check_requests, unpublished
from bazaarghost_dagster.stores.lake.standing import standings

_PROBLEMS_SHOWN = 200


def import_folder(home: Home, folder: Path, *, dry_run: bool) -> None:
    tables = read_tables(folder)
    earlier = earlier_vods(tables)
    with open_stores(home) as stores, progress_bar("Importing", len(earlier)) as advance:
        counts = import_index(stores, tables, earlier, advance, dry_run=dry_run)
    for problem in tables.problems[:_PROBLEMS_SHOWN]:
        click.echo(plain(f"Skipped {problem}"))
    if len(absent := tables.missing & {"vods", "detections"}) == 1:
        click.echo(f"Without {absent.pop()}.csv no matchup can be imported. Add it, and run this again.")
    click.echo(
        f"{'Would import' if dry_run else 'Imported'} {counted(counts['streamer'], 'new streamer')} "
        f"({counts['vetted']:,} vetted, {counted(counts['profile'], 'profile')}), "
        f"{counted(counts['VOD'], 'VOD')} with {counted(counts['matchup'], 'matchup')}, "
        f"{counted(counts['follow'], 'followed name')} and {counted(counts['server'], 'server channel')}."
    )
    if earlier and not dry_run:
        _publish(home, [each.vod.vod_id for each in earlier], is_changed=counts["VOD"] > 0)
    if tables.problems:
        rest = "" if dry_run else "; the rest is imported"
        raise BadInput(
            f"{counted(len(tables.problems), 'row')} could not be used{rest}. Mend them, and run this again."
        )


def _publish(home: Home, vod_ids: list[str], *, is_changed: bool) -> None:
    from bazaarghost_dagster.cli.running import open_jobs
    from bazaarghost_dagster.orchestration.events import report_assets

    with open_jobs(home) as pipeline:
        control = pipeline.stores.control
        if is_changed:
            report_assets(home, ["streamers", "vods", "segments", "chunks"], "Imported from the earlier system.")
        check_requests.ask_now(control)
        if check_requests.waiting(control) or unpublished.changes(control, vod_ids):
            click.echo("Checking which VODs still play, and publishing them...", err=True)
            pipeline.publish()
            pipeline.raise_failed_tests()
        states = Counter(each.availability for each in standings(pipeline.stores.lake, vod_ids))
    click.echo(f"Searchable: {counted(states['available'], 'VOD')}. Archived as gone: {states['unavailable']:,}.")
    if states["unknown"]:
        raise TransientError(
            f"Twitch gave no answer about {counted(states['unknown'], 'VOD')}, which stay out of search until it does. "
            "`bazaarghost up` asks again, and so does this command."
        )
