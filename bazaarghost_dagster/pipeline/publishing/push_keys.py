"""Our key pair for Web Push. It is made on first use and kept in Postgres, so that backups hold it."""

from bazaarghost_dagster.platforms.push import new_keys
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.postgres.connection import Connection

_KEYS = "push_keys"


def push_keys(control: Connection) -> dict[str, str]:
    if not key_values.recall(control, _KEYS):
        key_values.note_once(control, _KEYS, new_keys())
    return dict(key_values.recall(control, _KEYS))
