"""What the review queues offer, and what has been reviewed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import vods
from bazaarghost_dagster.stores.control.reviews import Queue, Review, latest_vod_ids
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse, records, use_crops

Verdict = Literal["right", "corrected", "removed"]
Place = tuple[str, int]  # a VOD's id and a slot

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
_READ = ("stg_detections", "vod_status", "operator.corrections", "operator.hidden_players", "operator.held_names")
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
_FIRST_LOOK = 40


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


def next_in(stores: Stores, queue: Queue, limit: int) -> list[Place]:
    """Only a plate that has its crop is offered. It looks at a few VODs, and at more while those have too few."""
    query = f"select vod_id, slot from ({_READINGS}) semi join lake.crops using (vod_id, chunk_key, slot)"
    count = _FIRST_LOOK
    while True:
        drawn = _draw(stores, count) if queue == "random" else []
        vod_ids = [vod_id for vod_id, _ in drawn] if queue == "random" else vods.all_ids(stores.control)[:count]
        with open_warehouse(stores, set(vod_ids), only=[*_READ, "lake.crops", "operator.reviews"]) as session:
            # Two chunks can both claim a plate on their shared edge.
            places = dict.fromkeys(session.execute(f"{query} {_OFFERED[queue]} limit ?", [2 * limit]).fetchall())
        # Another plate of a drawn VOD must wait for its turn.
        offered = [place for place in places if queue != "random" or place in drawn]
        if len(offered) >= limit or len(vod_ids) < count:
            return offered[:limit]
        count *= 8


def _draw(stores: Stores, count: int) -> list[Place]:
    """The next of the random sample, whether or not they may be shown."""
    query = f"select vod_id, slot from lake.detections {_OFFERED['random']} limit ?"
    with open_warehouse(stores, only=["lake.detections", "operator.reviews"]) as session:
        return session.execute(query, [count]).fetchall()


def readings(stores: Stores, places: Sequence[Place]) -> list[Reading]:
    """In the order of the places."""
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


def reviewed(stores: Stores, limit: int | None = None) -> list[ReviewedPlate]:
    """The latest first. A video that the catalog has lost counts as hidden, as its streamer may be."""
    query = """
        select plates.*,
            coalesce(vod_status.is_hidden, true)
                or exists (from operator.hidden_players where could_be_player(read_name, read_state, lower_name))
                or exists (from operator.hidden_players where could_be_player(name, state, lower_name)) as is_hidden
        from reviewed_plates as plates left join vod_status using (vod_id)
        order by reviewed_at desc limit ?
    """
    vod_ids = latest_vod_ids(stores.control, limit)
    with open_warehouse(stores, vod_ids, only=["reviewed_plates", "vod_status", "operator.hidden_players"]) as session:
        return records(session, ReviewedPlate, query, [limit])
