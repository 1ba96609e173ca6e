"""The SQL models and tests of `dbt_like_sql/`, with the lineage read from their text."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from graphlib import TopologicalSorter
from itertools import takewhile
from pathlib import Path
from typing import Any

from bazaarghost_dagster.base.bundle import bundled
from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.stores.lake.sessions import small_session

ANALYSIS, ACCURACY = "analysis", "accuracy"
# The models in these folders are about the whole lake, so publishing never runs them.
WHOLE_LAKE = (ANALYSIS, ACCURACY)


@dataclass(frozen=True)
class SqlFile:
    """One SELECT. Its opening comment is its description; its folder is a model's layer or a test's model."""

    name: str
    folder: str
    sql: str

    @classmethod
    def read(cls, path: Path) -> "SqlFile":
        return cls(path.stem, path.parent.name, path.read_text())

    @property
    def description(self) -> str:
        comment = takewhile(lambda line: line.startswith("--"), self.sql.splitlines())
        return " ".join(line.removeprefix("--").strip() for line in comment)

    @cached_property
    def reads(self) -> frozenset[str]:
        """Models by their bare name; sources as `lake.<table>`, `catalog.<table>` and `operator.<table>`."""
        # DuckDB's own parser, as every run loads the definitions and has imported it anyway.
        with small_session() as session:
            [(tree,)] = session.execute(f"select json_serialize_sql($sql${self.sql}$sql$)").fetchall()
        tables, own = set[str](), set[str]()

        def note(node: dict[str, Any]) -> dict[str, Any]:
            if node.get("error"):
                raise PermanentError(f"The model {self.name} is not one SELECT: {node['error_message']}")
            if node.get("type") == "BASE_TABLE":
                tables.add(".".join(filter(None, (node["schema_name"], node["table_name"]))))
            own.update(cte["key"] for cte in node.get("cte_map", {}).get("map", ()))
            return node

        json.loads(tree, object_hook=note)
        return frozenset(tables - own)


@cache
def models_by_name() -> dict[str, SqlFile]:
    folder = bundled("dbt_like_sql")
    paths = [path for layer in ("staging", "marts", *WHOLE_LAKE) for path in sorted((folder / layer).glob("*.sql"))]
    return {path.stem: SqlFile.read(path) for path in paths}


@cache
def models() -> tuple[SqlFile, ...]:
    """Each after the models it reads."""
    by_name = models_by_name()
    graph = {name: sorted(model.reads & by_name.keys()) for name, model in by_name.items()}
    return tuple(by_name[name] for name in TopologicalSorter(graph).static_order())


def with_inputs(names: Iterable[str]) -> set[str]:
    """These models and sources, and all that they are made from."""
    by_name = models_by_name()
    return {each for name in names for each in (name, *with_inputs(by_name[name].reads if name in by_name else ()))}


@cache
def tests() -> tuple[SqlFile, ...]:
    """Each selects the rows that break the claim in its name. Their VODs are held back from search."""
    return tuple(test for test in _all_tests() if test not in accuracy_checks())


def accuracy_checks() -> tuple[SqlFile, ...]:
    """The tests of the accuracy models. They only warn: missing some fights is no reason to hold back the rest."""
    measures = {model.name for model in models_by_name().values() if model.folder == ACCURACY}
    return tuple(test for test in _all_tests() if test.folder in measures)


@cache
def _all_tests() -> tuple[SqlFile, ...]:
    return tuple(SqlFile.read(path) for path in sorted(bundled("dbt_like_sql/tests").glob("*/*.sql")))
