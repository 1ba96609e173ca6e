"""Find published VODs that our stores have never heard of."""

from collections.abc import Collection

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.stores.control import key_values, vods
from bazaarghost_dagster.stores.control.unpublished import RESTORED_FACT
from bazaarghost_dagster.stores.postgres.connection import Connection

_FEW = 10


def find_unknown_vods(control: Connection, published: Collection[str]) -> list[str]:
    """Refuses if most of what is published is unknown, which means that it is another home's."""
    known = set(vods.all_ids(control))
    unknown = [vod_id for vod_id in published if vod_id not in known]
    is_foreign = 2 * len(unknown) > len(published) and (len(unknown) >= _FEW or not known)
    if is_foreign and not key_values.recall(control, RESTORED_FACT):
        raise PermanentError(
            f"This home knows only {len(published) - len(unknown)} of the {len(published)} VODs in the search "
            "database, and publishing would erase the rest: restore this home from a backup, or empty that database."
        )
    return unknown
