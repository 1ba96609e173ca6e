"""Print tables and JSON. Names and titles come from strangers, so they are never read as markup or escapes."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any

import click

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.base.records import Changes
from bazaarghost_dagster.base.wording import counted, printable
from bazaarghost_dagster.stores.control.chunks import Chunk

DATE = click.DateTime(["%Y-%m-%d"])


def print_json(value: Any) -> None:
    click.echo(
        json.dumps(value, indent=2, default=lambda item: item.isoformat() if isinstance(item, datetime) else str(item))
    )


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Lines are never wrapped or cut, so that links stay whole."""
    lines = [[header.upper() for header in headers], *([plain(cell) for cell in row] for row in rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(headers))]
    for line in lines:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def plain(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M}"
    return printable(str(value))


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """On standard error. Call what it yields with each amount done."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False, redirect_stderr=False, disable=total < 2) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total))


def report_changes(rescanned: Sequence[Chunk]) -> None:
    """Say what a rescan did, and raise if it is held."""
    if changes := [Changes(*chunk.changes) for chunk in rescanned if chunk.changes and not chunk.error_kind]:
        click.echo(f"Matchups: {Changes.total(changes)}.")
    if held := {chunk.vod_id for chunk in rescanned if chunk.is_held}:
        raise PermanentError(
            f"The rescan of {counted(len(held), 'VOD')} would lose over a fifth of the matchups, so search keeps the "
            "earlier ones. `bazaarghost rescan --accept` takes the new results, and `--discard` drops them. "
            "Either decides all that are held, unless you add a VIDEO or --streamer."
        )
    if any(chunk.is_unapplied for chunk in rescanned):
        click.echo("Some of these changes wait until the rest of their VOD, which is queued, has been scanned.")
