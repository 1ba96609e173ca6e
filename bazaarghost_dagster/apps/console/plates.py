"""Matchups with the picture of their nameplate, from the lake."""

from collections.abc import Collection
from typing import Any

from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake.store import fetch
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from bazaarghost_dagster.stores.postgres.connection import Row

_VODS_SEARCHED = 3
_PLATES = """
    select matchup_id, streamer_id, name, state, rank, confidence, time, platform, source,
        started_at + to_seconds(time) as played_at, to_base64(jpeg) as jpeg
    from matchups
    join stg_vods using (vod_id)
    left join stg_crops using (vod_id, chunk_key, slot)
"""


def recent_plates(stores: Stores, streamer_ids: Collection[str], each: int) -> dict[str, list[Row]]:
    """Each streamer's latest, newest first."""
    vod_ids = column(
        stores.control,
        """
        select vod_id from unnest(%s::text[]) as wanted (streamer_id), lateral (
            select vod_id from control.vods
            where vods.streamer_id = wanted.streamer_id
                and exists (select from control.chunks where chunks.vod_id = vods.vod_id and matchups > 0)
            order by started_at desc limit %s
        ) as latest
        """,
        [list(streamer_ids), _VODS_SEARCHED],
    )
    latest = "qualify row_number() over (partition by streamer_id order by played_at desc) <= ? order by played_at desc"
    plates = _read(stores, vod_ids, latest, each)
    return {wanted: [plate for plate in plates if plate["streamer_id"] == wanted] for wanted in streamer_ids}


def reported_plates(stores: Stores, reports: Collection[Row]) -> dict[str, Row]:
    """By matchup id."""
    vod_ids, matchup_ids = {report["vod_id"] for report in reports}, [report["matchup_id"] for report in reports]
    plates = _read(stores, vod_ids, "where list_contains(?, matchup_id)", matchup_ids)
    return {plate["matchup_id"]: plate for plate in plates}


def _read(stores: Stores, vod_ids: Collection[str], narrowing: str, parameter: Any) -> list[Row]:
    if not vod_ids:
        return []
    twitch = stores.home.settings(TwitchSettings)
    with open_warehouse(stores, vod_ids) as session:
        return [plate | {"link": _link(plate, twitch)} for plate in fetch(session, _PLATES + narrowing, [parameter])]


def _link(plate: Row, twitch: TwitchSettings) -> str | None:
    source, second = plate["source"], int(plate["time"])
    return {
        "twitch": f"{twitch.url(source)}?t={second // 3600}h{second // 60 % 60}m{second % 60}s",
        "youtube": f"{source}&t={second}s",
        "hls": f"{source}#t={second}",
    }.get(plate["platform"])
