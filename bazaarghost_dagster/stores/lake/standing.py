"""What the checks so far say of each video."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from bazaarghost_dagster.base.records import Availability
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse, records
from sfot.records import Platform

_STANDINGS = """
    select vod_id, platform, source, started_at, checked_at, confirmed_at, unavailable_since,
        expiry(expires, started_at, retention_days, confirmed_at) as expires_at,
        coalesce(availability, 'unknown') as availability,
        coalesce(last_check_failed, false) as last_check_failed
    from catalog.vods
    left join catalog.streamers using (streamer_id)
    left join stg_availability using (vod_id)
    order by vod_id
"""


@dataclass(frozen=True)
class Standing:
    vod_id: str
    platform: Platform
    source: str
    started_at: datetime
    expires_at: datetime | None
    availability: Availability
    checked_at: datetime | None
    last_check_failed: bool
    unavailable_since: datetime | None
    confirmed_at: datetime | None = None


def standings(stores: Stores, vod_ids: Collection[str] | None) -> list[Standing]:
    with open_warehouse(stores, vod_ids, only=["stg_availability", "catalog.vods", "catalog.streamers"]) as session:
        return records(session, Standing, _STANDINGS)
