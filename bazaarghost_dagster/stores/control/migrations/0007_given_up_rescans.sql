-- A chunk whose rescan was given up keeps its earlier results and stays done. It still counts as failing.
create or replace view ops.chunks as
select chunk_key, vod_id, streamer_id, display_name as streamer, source, lane, state,
    start_second, end_second, vods.started_at + make_interval(secs => start_second) as broadcast_at,
    planned_at, not_before, failures, error_kind, error_message, scanned_at, matchups, mean_confidence, parked_reason,
    -- No retry helps a video that is gone. The prefix is `control.vods.UNAVAILABLE`.
    (state = 'failed' or state in ('pending', 'done') and failures > 0)
        and starts_with(parked_reason, 'The video is unavailable: ') is not true as is_failing
from control.chunks
join control.vods using (vod_id)
left join control.streamers using (streamer_id);

create or replace view ops.totals as
select count(*) filter (where state = 'done') as chunks_done,
    count(*) filter (where state <> 'pending' and is_failing) as chunks_failed,
    coalesce(sum(matchups), 0) as matchups,
    coalesce(sum(end_second - start_second) filter (where scanned_at is not null), 0)::float / 3600 as video_hours,
    (select count(*) from control.vods where parked_at is not null) as vods_parked,
    (select count(*) from control.streamers where vetted_at is not null) as streamers_vetted,
    (select count(*) from control.streamers where live_stream_id is not null) as streamers_live,
    (select count(*) from control.reports where state = 'open') as reports_open
from ops.chunks;
