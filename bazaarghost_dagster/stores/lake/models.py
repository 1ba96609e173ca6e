"""Run the SQL models and their tests, and keep the finished `matchups` as a Delta table."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import duckdb

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.lake.sql_files import SqlFile
from bazaarghost_dagster.stores.lake.tables import MATCHUPS, SCANS
from bazaarghost_dagster.stores.lake.warehouse import (
    Row,
    Session,
    add_view,
    fetch,
    keep_rows,
    open_warehouse,
    select_files,
)

VODS_A_COMMIT = 1_000
_EXAMPLES = 5
# Analysts read the table without us, so the hidden are left out of it. Their detections stay, for an undo.
_WRITTEN = (
    "from matchups anti join operator.hidden_players on hide_takes(name, state, confidence, lower_name, is_exact)"
)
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
    from bazaarghost_dagster.stores.lake.snapshots import write_snapshots

    lake, total = stores.lake, 0
    if vod_ids is None:
        write_snapshots(stores)
    with lake.reading():
        ordered = sorted(lake.folder(SCANS).ids() | lake.folder(MATCHUPS).ids() if vod_ids is None else set(vod_ids))
    for some in in_batches(ordered, VODS_A_COMMIT):
        # Held while reading too, or an older reading could be written over a newer one.
        with lake.locked(), open_warehouse(stores, some) as session:
            total += _write(stores, session, some)
    return total


def materialize_and_test(stores: Stores, vod_ids: Collection[str], tests: Iterable[SqlFile]) -> list[TestOutcome]:
    """For a few VODs, in one session, in which what the tests share is worked out once."""
    with stores.lake.locked(), open_warehouse(stores, vod_ids) as session:
        keep_rows(session, "lake.scans", "lake.detections", "lake.gaps", "vod_status", "matchups")
        _write(stores, session, vod_ids)
        return [run_test(session, test) for test in tests]


def _write(stores: Stores, session: Session, vod_ids: Collection[str]) -> int:
    import polars as pl

    from bazaarghost_dagster.stores.lake.snapshots import write_snapshots

    write_snapshots(stores, vod_ids=vod_ids)  # first, so that an analyst finds the video of every matchup
    rows, folder = pl.DataFrame(session.sql(_WRITTEN)).sort("vod_id", "slot"), stores.lake.folder(MATCHUPS)
    folder.add_columns(rows.schema)
    folder.replace(rows, vod_ids)
    return len(rows)


def use_stored_matchups(stores: Stores, session: Session, vod_ids: Collection[str]) -> None:
    """In a session over these VODs, put the written table in the place of its model, for all that is downstream."""
    keep_rows(session, "vod_status")
    columns = {name: kind for name, kind, *_ in session.execute("describe matchups").fetchall()}
    rows = select_files(stores.lake.folder(MATCHUPS).holding(vod_ids), columns)
    # An older copy of the table may have been put back, and what was removed must stay out.
    removed = "select vod_id || '-' || slot from operator.corrections where removed"
    kept = f"vod_id in (from scope) and matchup_id not in ({removed})"
    add_view(session, "matchups", f"{rows} where {kept}")


def describe(session: Session, model: SqlFile) -> tuple[int, list[tuple[str, str]]]:
    """Its number of rows, and each column's name and type."""
    [(rows,)] = session.execute(f"select count(*) from {model.name}").fetchall()
    return rows, [(name, kind) for name, kind, *_ in session.execute(f"describe {model.name}").fetchall()]


def run_test(session: Session, test: SqlFile) -> TestOutcome:
    """One that cannot run has failed, with its error as the one offending row."""
    try:
        [(rows,)] = session.execute(f"create or replace temporary table offending as {test.sql}").fetchall()
        if not rows:
            return TestOutcome(test.name, 0, [], frozenset())
        examples = fetch(session, f"from offending limit {_EXAMPLES}")
        vod = next((_VOD_OF[column] for column in _VOD_OF if column in examples[0]), "null::varchar")
        counts = dict(session.execute(f"select {vod} as vod, count(*) from offending group by 1").fetchall())
    except duckdb.Error as error:
        return TestOutcome(test.name, 1, [{"error": str(error).splitlines()[0]}], None)
    return TestOutcome(test.name, rows, examples, None if None in counts else frozenset(counts))
