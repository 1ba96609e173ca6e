import json

import polars as pl
import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.cli.sql import sql


def test_the_archive_can_be_queried_in_each_format(index):
    index.lose(*index.add(["Marrow"], title="=1+1 \x1b[2J"))
    query = "select name, title, -time as minus from archived_matchups;"
    assert index.run(sql, query).splitlines() == ["NAME    TITLE      MINUS", "Marrow  =1+1  [2J  -100.0"]
    assert index.run(sql, query, "--csv").splitlines() == ["name,title,minus", "Marrow,'=1+1 \x1b[2J,-100.0"]
    rows = json.loads(index.run(sql, "-", "--json", input=query))
    assert rows == [{"name": "Marrow", "title": "=1+1 \x1b[2J", "minus": -100}]
    tables = {row["table"]: row["columns"] for row in json.loads(index.run(sql, "--json"))}
    assert all("vod_id" in tables[name] for name in ("archived_matchups", "lake.scans", "operator.corrections"))


def test_every_type_is_valid_json_and_long_tables_are_cut(index):
    query = "select 'nan'::double a, 1.5 b, 'hi'::blob c, [{'d': date '2026-01-02'}] d, timestamptz '2026-01-02' e"
    [row] = json.loads(index.run(sql, query, "--json"))
    assert row == {"a": None, "b": 1.5, "c": "aGk=", "d": [{"d": "2026-01-02"}], "e": "2026-01-02T00:00:00+00:00"}
    assert json.loads(index.run(sql, "from matchups", "--json")) == []
    assert [len(index.run(sql, "from range(2500)", *form).splitlines()) for form in ([], ["--csv"])] == [1001, 2501]


def test_parquet_keeps_the_types_and_a_failed_query_keeps_the_earlier_file(index, tmp_path):
    index.add(["Marrow", None])
    path = tmp_path / "it's [a].parquet"
    assert index.run(sql, "from matchups order by slot; -- all", "--parquet", path) == f"Wrote 2 rows to {path}.\n"
    with pytest.raises(BadInput, match="stop"):
        index.run(sql, "select error('stop') from matchups", "--parquet", path)
    with pytest.raises(BadInput, match="Cannot write"):
        index.run(sql, "from matchups", "--parquet", tmp_path / "missing" / "file")
    assert pl.read_parquet(path, glob=False).select("slot", "name", "flags").rows() == [
        (100, "Marrow", []),
        (200, None, []),
    ]
    assert index.run(sql, "describe select slot, name from matchups", "--parquet", path).startswith("Wrote 2 rows")


@pytest.mark.parametrize("opening", ["(" * 4000, "- " * 50_000], ids=["brackets", "signs"])
def test_a_query_that_would_take_gigabytes_to_parse_is_refused(index, opening):
    with pytest.raises(BadInput, match="too long or too deeply nested"):
        index.run(sql, f"select {opening}")
    long = f"select count(*) n from range(9) where range::text in ({', '.join(repr(str(n)) for n in range(9000))})"
    assert json.loads(index.run(sql, long, "--json")) == [{"n": 9}]


def test_mistakes_are_named(index):
    mistakes = {
        "selec 1": 'syntax error at or near "1"|selec',
        "from matchup": 'Did you mean "matchups".*lists the tables',
        "select nam from matchups": '"nam" not found',
        "delete from matchups": "cannot be changed",
        "select 1; select 2": "Give one query",
        "select 1 as a, 2 as a": "Two columns are named a",
    }
    for query, message in mistakes.items():
        with pytest.raises(BadInput, match=f"(?s){message}"):
            index.run(sql, query, "--json")
