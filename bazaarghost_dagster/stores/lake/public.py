"""What publishing and moderation ask of the models."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import compress
from typing import Any

from bazaarghost_dagster.base.records import Availability, ChunkCrops
from bazaarghost_dagster.stores.lake.held_names import held_slots
from bazaarghost_dagster.stores.lake.warehouse import Session, records

# A plate without a name is never shown: it was masked on purpose, or may be a hidden player's.
_NAMED = "(select * from searchable_matchups where name is not null) as shown"
# Every other column of the model goes to the search database, which keeps those that it has a place for.
_NOT_PUBLISHED = [
    *("vod_id", "matchup_id", "chunk_key", "is_corrected", "flags"),
    *("streamer", "played_at", "url", "is_public"),  # the video's, which is sent once
]


@dataclass(frozen=True)
class VodStatus:
    vod_id: str
    platform: str
    is_public: bool
    availability: Availability
    availability_reason: str | None
    matchups: int


@dataclass(frozen=True)
class PublicVod:
    vod_id: str
    platform: str
    source: str  # the public address, if the operator gave one
    title: str | None
    started_at: datetime
    duration: int
    is_recording: bool
    availability: Availability
    confirmed_at: datetime | None
    expires_at: datetime | None
    streamer_id: str | None
    login: str | None
    display_name: str | None
    avatar_url: str | None
    readings: list[dict[str, Any]]  # a few fields of each matchup
    # All of their fields. Most VODs turn out to be unchanged, and boards are slow to make into objects.
    matchups_json: str


def vod_statuses(session: Session) -> list[VodStatus]:
    query = "select *, (select count(*) from matchups where vod_id = vod_status.vod_id) as matchups from vod_status"
    return records(session, VodStatus, query)


def public_vods(session: Session) -> list[PublicVod]:
    """A VOD is listed once part of it is scanned, or while it is being indexed live."""
    query = f"""
        select vod_status.* replace (
                coalesce(url, source) as source,
                if(url is null, title, null) as title  -- A playlist is titled from the path that `url` keeps private.
            ),
            coalesce(readings, []) as readings, concat('[', found.matchups, ']') as matchups_json
        from vod_status
        left join operator.public_addresses using (vod_id)
        left join (
            select vod_id, list(struct_pack(slot, name, state, confidence, time) order by slot) as readings,
                string_agg(to_json(struct_pack(*columns(lambda field: field not in {_NOT_PUBLISHED}))) order by slot)
                    as matchups
            from searchable_matchups group by vod_id
        ) as found using (vod_id)
        where is_public and (vod_id in (select vod_id from stg_scans) or is_recording and bazaar_presence = 'confirmed')
        order by vod_id
    """
    return records(session, PublicVod, query)


def withdrawn_slots(session: Session, vod_id: str, shown: Sequence[dict[str, Any]]) -> set[int]:
    """Those of these published matchups that were since removed, hidden or held."""
    removed = session.execute("select slot from operator.corrections where vod_id = ? and removed", [vod_id]).fetchall()
    hidden = {row["slot"] for row in compress(shown, are_hidden(session, shown))}
    return hidden | held_slots(session, vod_id, shown) | {row["slot"] for row in shown if (row["slot"],) in removed}


def chunks_with_crops(session: Session) -> list[ChunkCrops]:
    """Without their pictures, which `with_jpegs` adds."""
    query = f"""
        select chunk_key, shown.vod_id,
            md5(epoch_us(scanned_at) || ':' || string_agg(slot::varchar, ',' order by slot))[:16] as digest,
            started_at + to_seconds(start_second) as played_at
        from {_NAMED}
        inner join stg_scans using (chunk_key)
        inner join stg_vods on stg_vods.vod_id = shown.vod_id
        group by chunk_key, shown.vod_id, scanned_at, started_at, start_second
    """
    return [ChunkCrops(*row) for row in session.execute(query).fetchall()]


def with_jpegs(session: Session, chunks: Sequence[ChunkCrops]) -> list[ChunkCrops]:
    query = f"""
        select chunk_key, slot, jpeg from stg_crops semi join {_NAMED} using (vod_id, chunk_key, slot)
        where chunk_key in (select unnest(?::varchar[]))
    """
    jpegs: defaultdict[str, dict[int, bytes]] = defaultdict(dict)
    for key, slot, jpeg in session.execute(query, [[c.chunk_key for c in chunks]]).fetchall() if chunks else ():
        jpegs[key][slot] = jpeg
    return [replace(chunk, jpegs=jpegs[chunk.chunk_key]) for chunk in chunks]


def names_and_winners(session: Session) -> dict[str, dict[str, Any]]:
    """By matchup id."""
    rows = session.execute("select matchup_id, name, winner from matchups").fetchall()
    return {matchup_id: {"name": name, "winner": winner} for matchup_id, name, winner in rows}


def searchable_names(session: Session) -> list[str]:
    """The most frequent first."""
    query = "select name from searchable_matchups where name is not null group by name order by count(*) desc, name"
    return [name for (name,) in session.execute(query).fetchall()]


def are_hidden(session: Session, readings: Sequence[Mapping[str, Any]]) -> list[bool]:
    """For each, by its name, state and confidence: whether a player's hide takes it."""
    query = """
        select distinct place from (
            select unnest(range(len($1::text[]))) as place, unnest($1::text[]) as name, unnest($2::text[]) as state,
                unnest($3::double[]) as confidence
        )
        semi join operator.hidden_players on hide_takes(name, state, confidence, lower_name, is_exact)
    """
    columns = [[each[field] for each in readings] for field in ("name", "state", "confidence")]
    taken = {place for (place,) in session.execute(query, columns).fetchall()}
    return [place in taken for place in range(len(readings))]
