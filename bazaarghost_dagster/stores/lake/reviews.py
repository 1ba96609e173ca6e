"""What the review queues offer, and what has been reviewed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.reviews import Queue, Review
from bazaarghost_dagster.stores.lake.warehouse import Session, open_warehouse, records, use_crops

Verdict = Literal["right", "corrected", "removed"]

# Every reading that may be shown, also those that were corrected or removed: a sample without them would flatter.
_READINGS = """
    select vod_id, slot, chunk_key, scanned_at, readings.name as read_name, state as read_state, rank, confidence,
        coalesce(flags, []) as flags, corrections.name as earlier_name, coalesce(removed, false) as was_removed,
        streamer_id, display_name as streamer, started_at + to_seconds(time) as played_at,
        exists (
            from operator.held_names as held
            where held.vod_id = readings.vod_id and could_be_player(readings.name, state, held_name)
        ) as is_held
    from stg_detections as readings
    inner join vod_status using (vod_id)
    left join operator.corrections using (vod_id, slot)
    anti join operator.hidden_players on could_be_player(readings.name, state, lower_name)
    anti join operator.hidden_players on could_be_player(corrections.name, 'complete', lower_name)
    where not is_hidden
"""
_OFFERED: dict[Queue, str] = {
    "doubtful": """
        anti join operator.reviews using (vod_id, slot)
        where earlier_name is null and not was_removed and not is_held and read_state <> 'masked'
            and (is_doubtful('complete', confidence) or read_name is null or len(flags) > 0)
        order by played_at desc
    """,
    # The order has nothing to do with the reading. It is fixed, so that a reload cannot draw an easier plate.
    "random": """
        anti join (from operator.reviews where queue = 'random') using (vod_id, slot)
        order by md5_number(vod_id || '-' || slot)
    """,
}


@dataclass(frozen=True)
class Reading(Review):
    matchup_id: str
    confidence: float
    flags: list[str]
    is_held: bool
    streamer_id: str | None
    streamer: str | None
    played_at: datetime
    url: str | None
    base64: str  # of the crop


@dataclass(frozen=True)
class ReviewedPlate:
    matchup_id: str
    vod_id: str
    slot: int
    queue: Queue
    read_name: str | None
    read_state: str
    rank: str | None
    verdict: Verdict
    name: str | None
    state: str
    is_hidden: bool
    is_held: bool


def next_in(session: Session, queue: Queue, limit: int) -> list[tuple[str, int]]:
    """VOD ids and slots. Only a plate that has its crop is offered."""
    query = f"select vod_id, slot from ({_READINGS}) semi join lake.crops using (vod_id, chunk_key, slot)"
    return list(dict.fromkeys(session.execute(f"{query} {_OFFERED[queue]} limit ?", [limit]).fetchall()))


def readings(stores: Stores, places: Sequence[tuple[str, int]]) -> list[Reading]:
    """For these VOD ids and slots, in their order."""
    query = f"""
        select distinct on (place) *, vod_id || '-' || slot as matchup_id, to_base64(jpeg) as base64
        from (select unnest($1::text[]) as vod_id, unnest($2::integer[]) as slot, generate_subscripts($1, 1) as place)
        inner join ({_READINGS}) using (vod_id, slot)
        inner join lake.crops using (vod_id, chunk_key, slot)
        left join (select vod_id, slot, url from matchups) using (vod_id, slot)
        order by place, scanned_at desc
    """
    vod_ids, slots = [vod_id for vod_id, _ in places], [slot for _, slot in places]
    if not places:
        return []
    with open_warehouse(stores, vod_ids) as session:
        use_crops(stores, session, vod_ids)
        return records(session, Reading, query, [vod_ids, slots])


def reviewed(session: Session, limit: int | None = None) -> list[ReviewedPlate]:
    """The latest first. A video that the catalog has lost counts as hidden, as its streamer may be."""
    query = """
        select plates.*,
            coalesce(vod_status.is_hidden, true)
                or exists (from operator.hidden_players where could_be_player(read_name, read_state, lower_name))
                or exists (from operator.hidden_players where could_be_player(name, state, lower_name)) as is_hidden
        from reviewed_plates as plates left join vod_status using (vod_id)
        order by reviewed_at desc limit ?
    """
    return records(session, ReviewedPlate, query, [limit])
