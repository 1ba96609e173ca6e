"""What the buttons beside a held rescan do."""

from bazaarghost_dagster.apps.console.forms import Fields, Notice
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.scanning.rescans import decide
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.rescans import held_vod_ids


def decide_rescan(stores: Stores, fields: Fields) -> Notice:
    if not (vod_ids := held_vod_ids(stores.control, fields["subject"])):
        raise BadInput("That rescan has been decided.")
    changes = decide(stores, vod_ids, accept=bool(fields["accept"]))
    return Notice(f"Accepted: {changes}." if fields["accept"] else "Discarded. The earlier results stay.")
