"""Find a player's fights in the whole lake.

The readings and the corrections, as they are, tell which few VODs to run the models on.
"""

from dataclasses import dataclass

from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks
from bazaarghost_dagster.stores.lake import completeness
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse, records

_RAW = ("lake.detections", "operator.corrections")
_RAW_NAMES = """(
    select vod_id, name, state from lake.detections union all select vod_id, name, 'complete' from operator.corrections
)"""
_NEAR_NAMES = 5


@dataclass(frozen=True)
class Spelling:
    name: str  # with an ellipsis where its end was covered
    is_taken: bool
    vod_ids: list[str]  # one for each matchup


def vods_that_may_show(stores: Stores, lower_name: str) -> list[str]:
    """Among them are all whose numbers of scans and detections are not the ledger's: what is lost may be theirs."""
    readings = """
        -- A name's key is slow to make, so most names are ruled out by their first letter.
        with other_initials as (
            select chr(code::integer) as initial from range(1, 128) as ascii (code)
            where not starts_with(name_key($1), name_key(initial))
        )
        select vod_id, count(*), bool_or(if(name[1] in (from other_initials), false, could_be_player(name, state, $1)))
        from lake.detections group by vod_id
    """
    corrections = "select vod_id from operator.corrections where could_be_player(name, 'complete', $1)"
    with open_warehouse(stores, only=[*_RAW, "lake.scans"]) as session:
        read = session.execute(readings, [lower_name]).fetchall()
        scans = dict(session.execute("select vod_id, count(*) from lake.scans group by vod_id").fetchall())
        found = {vod_id for (vod_id,) in session.execute(corrections, [lower_name]).fetchall()}
    found.update(vod_id for vod_id, _, may_show in read if may_show)
    detections = {vod_id: count for vod_id, count, _ in read}
    for vod_id, *expected in chunks.counts_by_vod(stores.control):
        if [scans.get(vod_id), detections.get(vod_id, 0)] != expected:
            found.add(vod_id)
    return sorted(found)


def spellings(stores: Stores, lower_name: str, *, is_exact: bool) -> list[Spelling]:
    """All that could be the player's, and whether a hide takes it. The most frequent first."""
    query = """
        select name || if(state = 'partial', '…', '') as name, hide_takes(name, state, confidence, $1, $2) as is_taken,
            list(vod_id) as vod_ids
        from matchups where could_be_player(name, state, $1)
        group by all order by count(*) desc, 1
    """
    vod_ids = vods_that_may_show(stores, lower_name)
    with open_warehouse(stores, vod_ids, only=["matchups", *completeness.READS]) as session:
        completeness.require_complete_session(stores, session, vod_ids)
        return records(session, Spelling, query, [lower_name, is_exact])


def near_names(stores: Stores, lower_name: str) -> list[str]:
    """What a mistyped name may stand for, the likeliest first."""
    query = """
        with names as materialized (
            select name, list(vod_id) as vod_ids, name_key(name) as key from {} where state = 'complete' group by name
        )
        select name, vod_ids from names
        where key <> name_key($1) and (
            starts_with(lower(name), $1)
            -- Allowing for swapped letters is slow, and at most halves the distance.
            or if(levenshtein(key, name_key($1)) > 4, false, damerau_levenshtein(key, name_key($1)) <= $3)
        )
        order by damerau_levenshtein(key, name_key($1)), len(vod_ids) desc, name limit $2
    """
    slips = 2 if len(lower_name) > 4 else 1
    with open_warehouse(stores, only=_RAW) as session:
        # Some will turn out to have been corrected or removed.
        likely = session.execute(query.format(_RAW_NAMES), [lower_name, 4 * _NEAR_NAMES, slips]).fetchall()
    with open_warehouse(stores, {each for _, vod_ids in likely for each in vod_ids}, only=["matchups"]) as session:
        near = session.execute(query.format("matchups"), [lower_name, _NEAR_NAMES, slips]).fetchall()
    return [name for name, _ in near]
