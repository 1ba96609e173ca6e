from pathlib import Path

import click

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.earlier_index import import_folder
from bazaarghost_dagster.cli.output import plain, progress_bar, report_changes
from bazaarghost_dagster.pipeline.scanning.importing import import_windows, read_windows
from bazaarghost_dagster.pipeline.upkeep.exports import import_export, is_export
from bazaarghost_dagster.stores.control import chunks
from bazaarghost_dagster.stores.control.waiting_work import announce


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Count what a folder would add, and change nothing.")
@click.pass_obj
def import_results(home: Home, files: tuple[Path, ...], dry_run: bool) -> None:
    """Take in the output of `sfot run`, an NDJSON export of `prune`, or a folder of the earlier system's CSV tables."""
    if len(files) == 1 and files[0].is_dir():
        import_folder(home, files[0], dry_run=dry_run)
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
