"""Look a name up among the matchups that the search database does not hold."""

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.names import clean_name
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.lake.held_names import HELD_MATCHUPS
from bazaarghost_dagster.stores.lake.warehouse import Row, fetch, open_warehouse

_BEST_FIRST = ["exact", "case", "lookalike", "covered", "prefix", "near"]
# The models are then run for these alone.
_VODS_WITH_THE_NAME = """
    select distinct vod_id
    from (select vod_id, name from lake.detections union all select vod_id, name from operator.corrections)
    where starts_with(lower($1), lower(name)) or starts_with(lower(name), lower($1))
"""
_QUERY = f"""
    select matchup_id as id, matchups.* exclude (matchup_id, slot, chunk_key, is_corrected, is_public) replace (
            null as url, strftime(played_at, '%Y-%m-%dT%H:%M:%S+00:00') as played_at
        ),
        platform, title, source, streamer_id, login as streamer_login,
        case
            when name = $1 then 'exact'
            when lower(name) = lower($1) then 'case'
            when state = 'partial' and starts_with(lower($1), lower(name)) then 'covered'
            when starts_with(lower(name), lower($1)) then 'prefix'
        end as match,
        case
            when platform = 'file' then 'file'
            when availability = 'unavailable' then 'archived'
            when withheld.reason is not null then withheld.reason
            when availability = 'unknown' then 'unconfirmed'
            when matchup_id in (select matchup_id from ({HELD_MATCHUPS})) then 'held'
            else 'hidden'
        end as status
    from matchups
    anti join searchable_matchups using (matchup_id)
    inner join vod_status using (vod_id)
    left join operator.withheld_videos as withheld using (vod_id)
    where match is not null and ($2::varchar is null or lower($2) in (lower(streamer_id), lower(login)))
        and ($3::varchar is null or rank = $3)
        and ($6::varchar is null or winner = $6) and ($7::integer is null or day = $7)
    order by list_position($4::varchar[], match), started_at desc, time desc
    limit $5
"""


def with_unpublished(home: Home, published: list[Row], name: str, filters: Row, limit: int) -> list[Row]:
    """Rows are shaped as the search database's replies. Look-alikes and near spellings are found only there."""
    name = clean_name(name)
    if not name:
        return published
    streamer, rank, winner, day = map(filters.get, ("streamer", "rank", "winner", "day"))
    with open_stores(home) as stores:
        with open_warehouse(stores, only=["lake.detections", "operator.corrections"]) as session:
            vod_ids = [vod_id for (vod_id,) in session.execute(_VODS_WITH_THE_NAME, [name]).fetchall()]
        with open_warehouse(stores, vod_ids) as session:
            others = fetch(session, _QUERY, [name, streamer, rank, _BEST_FIRST, limit, winner, day])
    rows = [{**row, "status": "published"} for row in published] + others
    return sorted(rows, key=lambda row: _BEST_FIRST.index(row["match"]))[:limit]
