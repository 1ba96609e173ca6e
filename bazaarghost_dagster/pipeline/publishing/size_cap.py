"""Keep the search database under its soft cap. Crops give way; matchups never do."""

from collections.abc import Mapping

from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values, sent_crops
from bazaarghost_dagster.stores.control.incidents import DATABASE_NEAR_CAP, set_incident
from bazaarghost_dagster.stores.search.database import SearchDatabase

SIZE_KEY = "search_database_size"
_NEAR = 0.9
# Trimming goes a little below the line, so that the next few crops do not cross it again.
_TRIM_TO = 0.85
# The alert outlasts a trim, or it would open and close with each one.
_CLEAR = 0.8


def room_for_crops(stores: Stores, search: SearchDatabase) -> int:
    """How many bytes of crops fit beside the matchups."""
    return _room(search.rpc("search_database_size", {}), stores.home.settings(PublishingSettings))


def enforce_size_cap(stores: Stores, search: SearchDatabase) -> None:
    settings = stores.home.settings(PublishingSettings)
    size = search.rpc("search_database_size", {})
    is_near = size["database_bytes"] >= _NEAR * settings.cap_bytes
    if not settings.publish_crops:
        sent_crops.forget_all(stores.control)
    if size["crop_bytes"] and (is_near or not settings.publish_crops):
        while search.rpc("trim_crops", {"keep_bytes": _room(size, settings)}):
            pass  # Each call deletes one batch.
        size = search.rpc("search_database_size", {})
    key_values.note(stores.control, SIZE_KEY, {**size, "cap_bytes": settings.cap_bytes})
    if is_near or size["database_bytes"] < _CLEAR * settings.cap_bytes:
        set_incident(stores.control, DATABASE_NEAR_CAP, _warning(size, settings) if is_near else None)


def _room(size: Mapping[str, int], settings: PublishingSettings) -> int:
    without_crops = size["database_bytes"] - size["crop_bytes"]
    return max(int(_TRIM_TO * settings.cap_bytes) - without_crops, 0) if settings.publish_crops else 0


def _warning(size: Mapping[str, int], settings: PublishingSettings) -> str:
    remedy = "The oldest plate crops are being removed" if size["crop_bytes"] else "It holds no plate crops to remove"
    return (
        f"The search database holds {size['database_bytes'] / 1e6:.0f} MB of its {settings.search_cap_mb:g} MB cap. "
        f"{remedy}; matchups are never dropped."
    )
