"""`bazaarghost import`: take in results from elsewhere, and say how it went."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from bazaarghost_dagster.base.errors import BadInput, PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import plain, progress_bar, report_changes
from bazaarghost_dagster.pipeline.scanning.importing import import_windows, read_windows
from bazaarghost_dagster.pipeline.upkeep.earlier_index.importing import import_index
from bazaarghost_dagster.pipeline.upkeep.earlier_index.tables import Tables, read_tables
from bazaarghost_dagster.pipeline.upkeep.exports import import_export, is_export
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import check_requests, chunks, unpublished
from bazaarghost_dagster.stores.control.waiting_work import announce
from bazaarghost_dagster.stores.lake.standing import standings


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Count what a folder would add, and change nothing.")
@click.pass_obj
def import_(home: Home, files: tuple[Path, ...], dry_run: bool) -> None:
    """Take in the output of `sfot run`, an NDJSON export of `prune`, or a folder of the earlier system's CSV tables."""
    if len(files) == 1 and files[0].is_dir():
        _import_folder(home, files[0], dry_run=dry_run)
    elif dry_run or any(path.is_dir() for path in files):
        raise click.UsageError("Give one folder by itself. --dry-run is for a folder.")
    else:
        _import_files(home, files)


def _import_files(home: Home, files: tuple[Path, ...]) -> None:
    exports = [path for path in files if is_export(path)]
    windows = read_windows(*(path for path in files if path not in exports))
    from bazaarghost_dagster.cli.running import open_jobs

    with open_jobs(home) as pipeline:
        for path in exports:
            restored = import_export(pipeline.stores, path)
            announce(pipeline.stores.control, "Imported from an export.", chunk_keys=restored.chunk_keys)
            click.echo(f"Restored {counted(restored.matchups, 'matchup')} from {path}.")
        with progress_bar("Importing", len(windows)) as advance:
            imported = import_windows(pipeline.stores, windows, advance)
        keys, failures = imported.chunk_keys, imported.failures
        if failures and not exports and not keys and all(window.result.source in failures for window in windows):
            raise next(iter(failures.values()))
        announce(pipeline.stores.control, "Imported.", chunk_keys=keys)
        pipeline.publish()
        for source, error in failures.items():
            click.echo(plain(f"Skipped {source}: {error}"))
        pipeline.raise_failed_tests()
        report_changes(chunks.named(pipeline.stores.control, keys))
    if windows:
        click.echo(f"Imported {counted(len(keys), 'chunk')} with {counted(imported.matchups, 'matchup')}.")
    if imported.partial_chunks:
        click.echo(f"{imported.partial_chunks} of them are covered only in part, and are queued to be scanned here.")
    # A video that is gone is nothing to mend. Any other failure is.
    for error in (error for error in failures.values() if not isinstance(error, PermanentError)):
        error.args = (f"{counted(len(failures), 'video')} could not be imported; the rest is published. {error}",)
        raise error


def _import_folder(home: Home, folder: Path, *, dry_run: bool) -> None:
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
        _publish(home, vod_ids)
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


def _publish(home: Home, vod_ids: list[str]) -> None:
    from bazaarghost_dagster.cli.running import open_jobs

    with open_jobs(home) as pipeline:
        control = pipeline.stores.control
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
