from pathlib import Path

import click

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.publishing.reviewing import export_reviewed
from bazaarghost_dagster.stores import open_stores


@click.group()
def review() -> None:
    """Use the plates that you reviewed in the console."""


@review.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.pass_obj
def export(home: Home, folder: Path) -> None:
    """Write the reviewed crops and their labels, for `sfot eval` and training.

    FOLDER must be new or empty.
    """
    with open_stores(home) as stores:
        outcome = export_reviewed(stores, folder)
    click.echo(
        f"Wrote {counted(outcome.plates, 'plate')} and {counted(outcome.non_plates, 'false detection')} to {folder}."
    )
    for reason, amount in outcome.left_out.items():
        click.echo(f"Left out {counted(amount, 'crop')} {reason}.")
