from pathlib import Path

import click

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.scanning.importing import import_window, read_windows
from bazaarghost_dagster.pipeline.upkeep.exports import import_export, is_export


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.pass_obj
def import_results(home: Home, files: tuple[Path, ...]) -> None:
    """Take in the output of `sfot run` from another machine, or an NDJSON export of `prune`."""
    exports = [path for path in files if is_export(path)]
    windows = [window for path in files if path not in exports for window in read_windows(path)]
    from bazaarghost_dagster.cli.running import open_jobs
    from bazaarghost_dagster.orchestration.events import report_changed_chunks

    with open_jobs(home) as pipeline:
        for path in exports:
            restored = import_export(pipeline.stores, path)
            report_changed_chunks(home, restored.chunk_keys, "Imported from an export.")
            click.echo(f"Restored {counted(restored.matchups, 'matchup')} from {path}.")
        outcomes = [outcome for window in windows for outcome in import_window(pipeline.stores, window)]
        report_changed_chunks(home, [outcome.chunk_key for outcome in outcomes], "Imported.")
        pipeline.publish()
        pipeline.raise_failed_tests()
    if windows:
        matchups = sum(len(outcome.scan.matchups) for outcome in outcomes if outcome.scan)
        click.echo(f"Imported {counted(len(outcomes), 'chunk')} with {counted(matchups, 'matchup')}.")
    if partial := sum(outcome.problem is not None for outcome in outcomes):
        click.echo(f"{partial} of them are covered only in part, and are queued to be scanned here.")
