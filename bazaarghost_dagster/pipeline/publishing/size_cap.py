"""Keep the search database under its soft cap. Crops give way; matchups never do.

Deleting old crops makes room for new ones, but not for matchups, because a table's files do not shrink. When that
room is needed, the table is emptied, and the next publication sends the newest crops again.
"""

from collections.abc import Mapping

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.settings import DatabaseSettings
from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values, sent_crops, unpublished
from bazaarghost_dagster.stores.control.incidents import DATABASE_NEAR_CAP, set_incident
from bazaarghost_dagster.stores.search.database import SearchDatabase
from bazaarghost_dagster.stores.search.settings import SupabaseSettings

SIZE_KEY = "search_database_size"
_REFILL_AT = 0.95
_NEAR = 0.9
# Trimming goes a little below the line, so that the next few crops do not cross it again.
_TRIM_TO = 0.85
# The alert outlasts a trim, or it would open and close with each one.
_CLEAR = 0.8
# With row headers, indexes and part-filled pages. It is an upper bound, so that one refill cannot call for another.
_FILE_BYTES_PER_JPEG_BYTE = 1.4

Size = Mapping[str, int]


def room_for_crops(stores: Stores, search: SearchDatabase) -> int:
    """How many bytes of crops fit beside the matchups."""
    return _room(_measure(stores.home, search), stores.home.settings(PublishingSettings))


def enforce_size_cap(stores: Stores, search: SearchDatabase) -> None:
    control, settings = stores.control, stores.home.settings(PublishingSettings)
    size = _measure(stores.home, search)
    room, files_share = _room(size, settings), size["database_bytes"] / settings.cap_bytes
    needed_share = (_without_crops(size) + size["crop_bytes"] * _FILE_BYTES_PER_JPEG_BYTE) / settings.cap_bytes
    if not settings.publish_crops:
        sent_crops.forget_all(control)
    if size["crop_bytes"] and (files_share >= _REFILL_AT or needed_share >= _NEAR or not settings.publish_crops):
        if files_share >= _REFILL_AT:
            with control.transaction():
                unpublished.mark(control, sent_crops.forget_newest(control, room), urgent=False)
        while search.rpc("trim_crops", {"keep_bytes": 0 if files_share >= _REFILL_AT else room}):
            pass  # Each call deletes one batch.
        size = _measure(stores.home, search)
    key_values.note(control, SIZE_KEY, {**size, "cap_bytes": settings.cap_bytes})
    if (share := max(files_share, needed_share)) >= _NEAR or share < _CLEAR:
        set_incident(control, DATABASE_NEAR_CAP, _warning(size, settings) if share >= _NEAR else None)


def _measure(home: Home, search: SearchDatabase) -> Size:
    """Supabase counts the whole database. Any other Postgres also holds the pipeline's own tables, which do not."""
    size = search.rpc("search_database_size", {})
    own_url = home.settings(DatabaseSettings).database_url
    if home.settings(SupabaseSettings).url or (own_url and ".supabase.co" in own_url.get_secret_value()):
        return dict(size)
    return {**size, "database_bytes": size["disk_bytes"]}


def _without_crops(size: Size) -> int:
    # A project that awaits `db migrate` does not tell the size of the crops' files.
    return size["database_bytes"] - size.get("crop_file_bytes", size["crop_bytes"])


def _room(size: Size, settings: PublishingSettings) -> int:
    free = _TRIM_TO * settings.cap_bytes - _without_crops(size)
    return max(int(free / _FILE_BYTES_PER_JPEG_BYTE), 0) if settings.publish_crops else 0


def _warning(size: Size, settings: PublishingSettings) -> str:
    remedy = (
        "The oldest plate crops are being removed" if _room(size, settings) else "It holds no plate crops to remove"
    )
    return (
        f"The search database holds {size['database_bytes'] / 1e6:.0f} MB of its {settings.search_cap_mb:g} MB cap. "
        f"{remedy}; matchups are never dropped."
    )
