-- One row: the share that was found of everyone's latest 100 or so fights. It has fallen only if the misses are
-- spread over most of those streamers, as after a game patch.
with latest as (
    select *
    from clock_fights
    where fights > 0
    qualify sum(fights) over (order by played_at desc, chunk_key) - fights < 100
),

summed as (
    select
        coalesce(sum(fights), 0) as latest_fights,
        coalesce(sum(found), 0) as latest_found,
        count(distinct streamer_id) as streamers,
        count(distinct streamer_id) filter (found < fights) as streamers_with_misses,
        max(scanned_at) as scanned_at
    from latest
)

select
    *,
    latest_found / nullif(latest_fights, 0) as latest_share,
    has_fallen(latest_found, latest_fights, scanned_at)
        and streamers_with_misses >= greatest(3, streamers / 2) as has_fallen,
    has_recovered(latest_found, latest_fights, scanned_at) or streamers_with_misses < 3 as has_recovered
from summed
