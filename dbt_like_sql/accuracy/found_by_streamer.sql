-- One row per streamer whose clock has shown a fight: the share that was found, in all and of the latest 30 or so.
with placed as (
    select
        *,
        sum(fights) over newest_first - fights < 30 as is_latest,
        sum(hours) over newest_first - hours < 3 as is_in_latest_hours
    from clock_fights
    window newest_first as (partition by streamer_id order by played_at desc, chunk_key)
),

summed as (
    select
        streamer_id,
        streamer,
        sum(fights) as fights,
        sum(found) as found,
        sum(fights) filter (is_latest) as latest_fights,
        sum(found) filter (is_latest) as latest_found,
        max(played_at) filter (fights > 0) as played_at,
        max(scanned_at) filter (is_latest and fights > 0) as scanned_at,
        -- Whether the clock accounts for most of what was played lately. If not, only the yield can tell of a fault.
        2 * sum(fights) filter (is_in_latest_hours) > sum(matchups) filter (is_in_latest_hours) as clock_shows
    from placed
    group by streamer_id, streamer
)

select
    *,
    found / fights as share,
    latest_found / latest_fights as latest_share,
    has_fallen(latest_found, latest_fights, scanned_at) as has_fallen,
    has_recovered(latest_found, latest_fights, scanned_at) as has_recovered
from summed
where fights > 0
