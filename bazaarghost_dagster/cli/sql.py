import base64
import json
import math
import sys
from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import click

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import print_table
from bazaarghost_dagster.pipeline.upkeep.spreadsheet import csv_line
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.lake.queries import LIST_TABLES, Values, run_query, write_parquet
from sfot.text import read_text

TABLE_ROWS = 1_000
_MAX_QUERY_BYTES = 1_000_000


@click.command()
@click.argument("query", required=False)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV that is safe to open in a spreadsheet.")
@click.option("--json", "as_json", is_flag=True, help="Print an array of objects.")
@click.option("--parquet", type=click.Path(dir_okay=False, path_type=Path), help="Write the rows to this file instead.")
@click.pass_obj
def sql(home: Home, query: str | None, as_csv: bool, as_json: bool, parquet: Path | None) -> None:
    """Query the lake and its models, the archive included, in DuckDB's SQL.

    Without a QUERY this lists the tables; with - it reads the query from standard input.
    """
    if as_csv + as_json + (parquet is not None) > 1:
        raise click.UsageError("Give only one of --csv, --json and --parquet.")
    text = LIST_TABLES if query is None else _text_of(query)
    with open_stores(home) as stores:
        if parquet:
            click.echo(f"Wrote {counted(write_parquet(stores, text, parquet), 'row')} to {parquet}.")
            return
        with run_query(stores, text) as (names, rows):
            (_print_json if as_json else _print_csv if as_csv else _print_table)(names, rows)


def _text_of(query: str) -> str:
    if query == "-":
        return read_text(None, _MAX_QUERY_BYTES)
    if query != query.encode(errors="replace").decode():
        raise BadInput("The query is not UTF-8 text.")
    return query


def _print_table(names: list[str], rows: Iterator[Values]) -> None:
    def shown(value: Any) -> Any:
        return f"({len(value):,} bytes)" if isinstance(value, bytes) else _flat(value)

    first = list(islice(rows, TABLE_ROWS))
    if names == ["explain_key", "explain_value"]:
        click.echo("\n".join(plan for _, plan in first))
        return
    print_table(names, ([shown(value) for value in row] for row in first))
    if next(rows, None) is not None:
        click.echo(f"These are the first {TABLE_ROWS:,} rows; --csv and --json print all.", err=True)


def _print_csv(names: list[str], rows: Iterator[Values]) -> None:
    sys.stdout.write(csv_line(names))
    sys.stdout.writelines(csv_line([_flat(value) for value in row]) for row in rows)


def _print_json(names: list[str], rows: Iterator[Values]) -> None:
    if repeated := [name for place, name in enumerate(names) if name in names[:place]]:
        raise BadInput(f"Two columns are named {repeated[0]}: give one another name with AS.")
    before = "["
    for row in rows:
        sys.stdout.write(f"{before}\n  {json.dumps(dict(zip(names, map(_for_json, row), strict=True)))}")
        before = ","
    sys.stdout.write("[]\n" if before == "[" else "\n]\n")


def _flat(value: Any) -> Any:
    if isinstance(value, float | Decimal):
        return value
    plain = _for_json(value)
    return json.dumps(plain, ensure_ascii=False) if isinstance(plain, list | dict) else plain


def _for_json(value: Any) -> Any:
    match value:
        case None | int() | str():
            return value
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case bytes():
            return base64.b64encode(value).decode()
        case date() | time():
            return value.isoformat()
        case dict():
            return {str(key): _for_json(item) for key, item in value.items()}
        case list() | tuple():
            return [_for_json(item) for item in value]
    return str(value)
