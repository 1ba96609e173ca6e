"""The jobs that the operator has asked for in the console. Asking again makes a new request."""

from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.postgres.connection import Connection

_PREFIX = "job_requested:"


def ask(control: Connection, *jobs: str) -> None:
    for job in jobs:
        key_values.note(control, _PREFIX + job)


def recent(control: Connection) -> dict[str, str]:
    """By job, a key that is the same for as long as the request is."""
    query = "select * from control.facts where starts_with(key, %s) and noted_at > now() - interval '1 hour'"
    rows = control.execute(query, [_PREFIX])
    return {row["key"].removeprefix(_PREFIX): f"{row['key']}@{row['noted_at'].timestamp()}" for row in rows}
