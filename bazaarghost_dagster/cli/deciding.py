"""What the commands that take a decision share."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from bazaarghost_dagster.base.errors import GhostError, LakeDamaged, PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.publishing.publisher import model_and_publish
from bazaarghost_dagster.pipeline.publishing.withdrawing import withdraw_without_lake
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control import unpublished
from bazaarghost_dagster.stores.control.waiting_work import announce

undo_option = click.option("--undo", is_flag=True, help="Take the decision back.")


@contextmanager
def then_publish(home: Home, *, withdraws: bool = False, alone: bool = False) -> Iterator[Stores]:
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
