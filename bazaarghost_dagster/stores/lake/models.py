"""Run the SQL models and their tests, and keep the finished `matchups` as a Delta table."""

from collections.abc import Collection
from dataclasses import dataclass

import duckdb

from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.lake.session import Row, Session, fetch
from bazaarghost_dagster.stores.lake.sql_files import SqlFile, models, tests
from bazaarghost_dagster.stores.lake.tables import MATCHUPS, SCANS
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse

__all__ = ["SqlFile", "TestOutcome", "describe", "materialize_matchups", "models", "run_test", "tests"]

_VODS_A_COMMIT = 2_000
_EXAMPLES = 5
# How to tell an offending row's VOD, by the first of these columns that it has.
_VOD_OF = {
    "vod_id": "vod_id::varchar",
    "matchup_id": r"regexp_replace(matchup_id::varchar, '-\d+$', '')",
    "chunk_key": r"regexp_replace(chunk_key::varchar, '_\d+_\d+$', '')",
}


@dataclass(frozen=True)
class TestOutcome:
    name: str
    offending_rows: int
    examples: list[Row]
    # None where the test does not say which VODs are at fault.
    vod_ids: frozenset[str] | None

    @property
    def summary(self) -> str:
        if not self.examples:
            return "No row breaks it."
        first = ", ".join(f"{name} = {value}" for name, value in self.examples[0].items())
        return f"{self.offending_rows:,} offending, such as: {first[:300]}"


def materialize_matchups(stores: Stores, vod_ids: Collection[str] | None) -> int:
    """Write the model for those of the VODs where it has changed. Returns how many matchups all of them have."""
    import polars as pl

    lake, total = stores.lake, 0
    folder = lake.folder(MATCHUPS)
    with lake.reading():
        ordered = sorted(lake.folder(SCANS).ids() | folder.ids() if vod_ids is None else set(vod_ids))
    for first in range(0, len(ordered), _VODS_A_COMMIT):
        some = ordered[first : first + _VODS_A_COMMIT]
        # Held while reading too, or an older reading could be written over a newer one.
        with lake.locked():
            with open_warehouse(stores, some) as session:
                rows = pl.DataFrame(session.sql("from matchups order by vod_id, slot"))
            folder.add_columns(rows.schema)
            folder.replace(rows, some)
        total += len(rows)
    return total


def describe(session: Session, model: SqlFile) -> tuple[int, list[tuple[str, str]]]:
    """Its number of rows, and each column's name and type."""
    [(rows,)] = session.execute(f"select count(*) from {model.name}").fetchall()
    return rows, [(name, kind) for name, kind, *_ in session.execute(f"describe {model.name}").fetchall()]


def run_test(session: Session, test: SqlFile) -> TestOutcome:
    """One that cannot run has failed, with its error as the one offending row."""
    try:
        session.execute(f"create or replace temporary table offending as {test.sql}")
        examples = fetch(session, f"from offending limit {_EXAMPLES}")
        if not examples:
            return TestOutcome(test.name, 0, [], frozenset())
        vod = next((_VOD_OF[column] for column in _VOD_OF if column in examples[0]), "null::varchar")
        counts = dict(session.execute(f"select {vod} as vod, count(*) from offending group by 1").fetchall())
    except duckdb.Error as error:
        return TestOutcome(test.name, 1, [{"error": str(error).splitlines()[0]}], None)
    return TestOutcome(test.name, sum(counts.values()), examples, None if None in counts else frozenset(counts))
