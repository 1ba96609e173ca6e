-- One row per scanned chunk: its latest results.
with found as (
    select vod_id, chunk_key, count(*) filter (state <> 'pruned') as kept, count(*) filter (state = 'pruned') as pruned
    from lake.detections
    group by all
),

missed as (select vod_id, chunk_key, sum("end" - "start") as seconds from lake.gaps group by all)

select
    scans.*,
    coalesce(found.kept, 0) as detections,
    coalesce(found.pruned, 0) as pruned_detections,
    coalesce(missed.seconds, 0) as gap_seconds
from lake.scans as scans
left join found using (vod_id, chunk_key)
left join missed using (vod_id, chunk_key)
