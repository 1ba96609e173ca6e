"""What pruning asks of the models. The archive is the matchups of unavailable videos."""

from dataclasses import dataclass
from datetime import datetime

from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.lake.warehouse import Session, open_warehouse, records


@dataclass(frozen=True)
class Candidate:
    vod_id: str
    archived_at: datetime
    matchups: int
    # The mean worth of its matchups, from 0 (no name) to 1 (a whole name, read for certain).
    value: float


@dataclass(frozen=True)
class Archived:
    vod_id: str
    archived_at: datetime
    reason: str
    hidden_players: list[str]  # those who could be in it


def candidates(stores: Stores) -> list[Candidate]:
    """The archived videos that still have matchups. Removed ones take room too, so they count, and are worth 0."""
    query = """
        with worth as (
            select vod_id, sum(confidence * case state when 'complete' then 1 when 'partial' then 0.5 else 0 end) as sum
            from matchups group by vod_id
        ), sizes as (
            select vod_id, count(*) as matchups from stg_detections group by vod_id
        )
        select vod_id, unavailable_since as archived_at, sizes.matchups, coalesce(sum, 0) / sizes.matchups as value
        from vod_status inner join sizes using (vod_id) left join worth using (vod_id)
        where availability = 'unavailable'
    """
    with open_warehouse(stores, only=["stg_availability"]) as session:
        gone = session.execute("select vod_id from stg_availability where availability = 'unavailable'").fetchall()
    with open_warehouse(stores, [vod_id for (vod_id,) in gone]) as session:
        return records(session, Candidate, query)


def archived(session: Session) -> list[Archived]:
    query = """
        with hidden as (
            select vod_id, list(distinct lower_name order by lower_name) as players from matchups
            inner join operator.hidden_players on hide_takes(name, state, confidence, lower_name, is_exact)
            group by vod_id
        )
        select vod_id, unavailable_since as archived_at, availability_reason as reason,
            coalesce(players, []) as hidden_players
        from vod_status left join hidden using (vod_id)
        where availability = 'unavailable'
        order by vod_id
    """
    return records(session, Archived, query)
