"""Keep the search database under its soft cap. Crops give way; matchups never do."""

from bazaarghost_dagster.control import facts
from bazaarghost_dagster.control.incidents import DATABASE_NEAR_CAP, set_incident
from bazaarghost_dagster.publishing.settings import PublishingSettings
from bazaarghost_dagster.search.database import SearchDatabase
from bazaarghost_dagster.stores import Stores

SIZE_FACT = "search_database_size"
_NEAR = 0.9
# Trimming goes a little below the line, so that the next few crops do not cross it again.
_TRIM_TO = 0.85


def enforce_size_cap(stores: Stores, search: SearchDatabase) -> None:
    settings = stores.home.settings(PublishingSettings)
    cap = int(settings.search_cap_mb * 1e6)
    size = search.rpc("search_database_size", {})
    near = size["database_bytes"] >= _NEAR * cap
    if size["crop_bytes"] and (near or not settings.publish_crops):
        room = int(_TRIM_TO * cap) - (size["database_bytes"] - size["crop_bytes"])
        search.rpc("trim_crops", {"keep_bytes": max(room, 0) if settings.publish_crops else 0})
    facts.note(stores.control, SIZE_FACT, {**size, "cap_bytes": cap})
    message = (
        f"The search database holds {size['database_bytes'] / 1e6:.0f} MB of its {settings.search_cap_mb:.0f} MB cap. "
        "The oldest plate crops are being removed; matchups are kept."
    )
    set_incident(stores.control, DATABASE_NEAR_CAP, message if near else None)
