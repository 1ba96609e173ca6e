"""`bazaarghost import FOLDER`: bring over the earlier Bazaar Ghost's tables, and say how it went."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from bazaarghost_dagster.base.errors import BadInput, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import plain, progress_bar
from bazaarghost_dagster.pipeline.upkeep.earlier_index.importing import import_index
from bazaarghost_dagster.pipeline.upkeep.earlier_index.tables import Tables, read_tables
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import check_requests, unpublished
from bazaarghost_dagster.stores.control.waiting_work import announce
from bazaarghost_dagster.stores.lake.standing import standings


def import_folder(home: Home, folder: Path, *, dry_run: bool) -> None:
    tables = read_tables(folder)
    with open_stores(home) as stores, progress_bar("Importing", len(tables.vods)) as advance:
        counts, vod_ids = import_index(stores, tables, advance, dry_run=dry_run)
    for line in _left_out(tables):
        click.echo(plain(line))
    click.echo(
        f"{'Would import' if dry_run else 'Imported'} {counted(counts['streamer'], 'new streamer')} "
        f"({counts['vetted']:,} vetted, {counted(counts['profile'], 'profile')}), "
        f"{counted(counts['VOD'], 'VOD')} with {counted(counts['matchup'], 'matchup')}, "
        f"{counted(counts['follow'], 'followed name')} and {counted(counts['server'], 'server channel')}."
    )
    if vod_ids and not dry_run:
        _publish(home, vod_ids, is_changed=counts["VOD"] > 0)
    if tables.bad_rows:
        rest = "" if dry_run else "; the rest is imported"
        raise BadInput(f"{counted(tables.bad_rows, 'row')} could not be used{rest}. Mend them, and run this again.")


def _left_out(tables: Tables) -> Iterator[str]:
    yield from (f"Skipped {problem}" for problem in tables.problems)
    yield from (f"Left {name} unread: it is none of the tables that can be imported." for name in tables.unread_files)
    if tables.other_videos:
        videos = counted(len(tables.other_videos), "video")
        yield f"Left out {videos} from outside Twitch. `bazaarghost streamers vet` has a YouTube channel scanned anew."
    if bool(tables.vods or tables.other_videos) != bool(tables.detections):
        absent = "vods" if tables.detections else "detections"
        yield f"Without {absent}.csv no matchup can be imported. Add it, and run this again."
    if not tables.profiles and any(row.sfot_profile_id not in (None, "1") for row in tables.streamers):
        yield "Without sfot_profiles.csv or sfde_profiles.csv no profile can be imported. Add it, and run this again."


def _publish(home: Home, vod_ids: list[str], *, is_changed: bool) -> None:
    from bazaarghost_dagster.cli.running import open_jobs

    with open_jobs(home) as pipeline:
        control = pipeline.stores.control
        if is_changed:
            announce(control, "Imported from the earlier system.", "streamers", "vods", "segments", "chunks")
        check_requests.ask_now(control)
        if check_requests.waiting(control) or unpublished.changes(control, vod_ids):
            click.echo("Checking which VODs still play, and publishing them...", err=True)
            pipeline.publish()
            pipeline.raise_failed_tests()
        states = Counter(each.availability for each in standings(pipeline.stores, vod_ids))
    click.echo(f"Searchable: {counted(states['available'], 'VOD')}. Archived as gone: {states['unavailable']:,}.")
    if states["unknown"]:
        raise TransientError(
            f"Twitch gave no answer about {counted(states['unknown'], 'VOD')}, which stay out of search until it does. "
            "`bazaarghost up` asks again, and so does this command."
        )
