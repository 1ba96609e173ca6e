-- A chunk that was followed live took as long as its stream did, which says nothing of how long a scan runs.
create or replace view ops.scan_costs as
select finished_at, runner,
    case when not exists (
        select from control.chunks join control.vods using (vod_id)
        where chunks.chunk_key = attempts.chunk_key and lane = 'live'
            and extract(epoch from attempts.finished_at - vods.started_at) - wall_seconds < end_second
    ) then wall_seconds end as wall_seconds,
    cpu_seconds, fetched_bytes, peak_rss_mb
from control.attempts
where outcome <> 'failed' and runner <> 'import';
