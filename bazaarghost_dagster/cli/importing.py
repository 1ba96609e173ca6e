from pathlib import Path

import click

from bazaarghost_dagster.cli.output import count
from bazaarghost_dagster.home import Home
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.scanning.importing import read_windows


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.pass_obj
def import_results(home: Home, files: tuple[Path, ...]) -> None:
    """Take in the output of `sfot run` made on another machine."""
    from bazaarghost_dagster.orchestration.foreground import open_foreground

    windows = [window for path in files for window in read_windows(path)]
    with open_foreground(home) as pipeline:
        outcomes = [outcome for window in windows for outcome in pipeline.import_window(window)]
        pipeline.run(jobs.PUBLISH)
    matchups = sum(len(outcome.scan["detections"]) for outcome in outcomes if outcome.scan)
    click.echo(f"Imported {count(len(outcomes), 'chunk')} with {count(matchups, 'matchup')}.")
    if partial := sum(outcome.problem is not None for outcome in outcomes):
        click.echo(f"{partial} of them are covered only in part, and are queued to be scanned here.")
