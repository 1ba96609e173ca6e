from pathlib import Path

import click

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.output import count
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.pipeline.scanning.importing import read_windows
from bazaarghost_dagster.pipeline.upkeep.exports import import_export, is_export


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.pass_obj
def import_results(home: Home, files: tuple[Path, ...]) -> None:
    """Take in the output of `sfot run` from another machine, or an NDJSON export of `prune`."""
    exports = [path for path in files if is_export(path)]
    windows = [window for path in files if path not in exports for window in read_windows(path)]
    from bazaarghost_dagster.cli.foreground import open_foreground

    with open_foreground(home) as pipeline:
        for path in exports:
            click.echo(f"Restored {count(import_export(pipeline.stores, path), 'matchup')} from {path}.")
        outcomes = [outcome for window in windows for outcome in pipeline.import_window(window)]
        pipeline.run(jobs.PUBLISH)
    if windows:
        matchups = sum(len(outcome.scan["detections"]) for outcome in outcomes if outcome.scan)
        click.echo(f"Imported {count(len(outcomes), 'chunk')} with {count(matchups, 'matchup')}.")
    if partial := sum(outcome.problem is not None for outcome in outcomes):
        click.echo(f"{partial} of them are covered only in part, and are queued to be scanned here.")
