"""Matchups with the picture of their nameplate, for the console."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bazaarghost_dagster.base.errors import LakeDamaged
from bazaarghost_dagster.base.repeats import name_key
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.held_names import HeldName
from bazaarghost_dagster.stores.lake.held_names import HELD_MATCHUPS
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse, records, use_crops

_PLATES = """
    select matchups as matchup, streamer_id, platform, source, played_at, to_base64(jpeg) as jpeg
    from matchups join stg_vods using (vod_id) left join stg_crops using (vod_id, chunk_key, slot)
"""


@dataclass(frozen=True)
class Plate:
    matchup: dict[str, Any]  # every column of the model
    streamer_id: str | None
    platform: str
    source: str
    played_at: datetime
    jpeg: str | None  # in base64


def latest_plates(stores: Stores, vod_ids: Collection[str], per_streamer: int) -> list[Plate]:
    latest = "qualify row_number() over (partition by streamer_id order by played_at desc) <= ? order by played_at desc"
    return _read(stores, vod_ids, latest, per_streamer)


def plates_by_id(stores: Stores, vod_ids: Collection[str], matchup_ids: list[str]) -> dict[str, Plate]:
    plates = _read(stores, vod_ids, "where list_contains(?, matchup_id)", matchup_ids)
    return {plate.matchup["matchup_id"]: plate for plate in plates}


def held_plates(stores: Stores, held: Sequence[HeldName], each: int) -> list[list[Plate]]:
    """For each name, the latest of the matchups that it holds back."""
    vod_ids = {vod_id for name in held for vod_id in name.vod_ids[:each]}
    latest = f"""
        where matchup_id in (
            select matchup_id from ({HELD_MATCHUPS})
            qualify row_number() over (partition by subject, held_name order by played_at desc) <= ?
        )
        order by played_at desc
    """
    plates = _read(stores, vod_ids, latest, each)
    return [[plate for plate in plates if _is_of(plate, name)][:each] for name in held]


def _is_of(plate: Plate, held: HeldName) -> bool:
    return plate.matchup["vod_id"] in held.vod_ids and name_key(held.name).startswith(name_key(plate.matchup["name"]))


def _read(stores: Stores, vod_ids: Collection[str], clause: str, parameter: object) -> list[Plate]:
    """None from a damaged lake: the console must still open, to show that very problem."""
    if vod_ids:
        with suppress(LakeDamaged), open_warehouse(stores, vod_ids) as session:
            use_crops(stores, session, vod_ids)
            return records(session, Plate, _PLATES + clause, [parameter])
    return []
