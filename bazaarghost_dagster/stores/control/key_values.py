"""Single values that outlive a run."""

from typing import Any

from psycopg.types.json import Jsonb

from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.postgres.connection import Connection


def note(control: Connection, key: str, value: Any = True) -> None:
    control.execute(
        """
        insert into control.facts (key, value) values (%s, %s)
        on conflict (key) do update set value = excluded.value, noted_at = now()
        """,
        [key, Jsonb(value)],
    )


def note_once(control: Connection, key: str, value: Any) -> None:
    """The first value stays."""
    control.execute(
        "insert into control.facts (key, value) values (%s, %s) on conflict do nothing", [key, Jsonb(value)]
    )


def recall(control: Connection, key: str) -> Any:
    return scalar(control, "select value from control.facts where key = %s", [key])


def age(control: Connection, key: str) -> float:
    """Seconds since the key was last noted; infinite if it never was."""
    seconds = scalar(control, "select extract(epoch from now() - noted_at) from control.facts where key = %s", [key])
    return float("inf") if seconds is None else float(seconds)


def forget(control: Connection, key: str) -> None:
    control.execute("delete from control.facts where key = %s", [key])
