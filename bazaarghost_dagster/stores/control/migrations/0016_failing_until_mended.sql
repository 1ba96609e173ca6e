-- A chunk that has failed counts as failing while it is tried again too.
create or replace view ops.chunks as
select chunk_key, vod_id, streamer_id, display_name as streamer, source, lane, state,
    start_second, end_second, vods.started_at + make_interval(secs => start_second) as broadcast_at,
    planned_at, not_before, failures, error_kind, error_message, scanned_at, matchups, mean_confidence, parked_reason,
    -- No retry helps a video that is gone, or one that may not be scanned. The prefix is `control.vods.UNAVAILABLE`.
    (state = 'failed' or failures > 0)
        and starts_with(parked_reason, 'The video is unavailable: ') is not true and is_permitted as is_failing,
    login, is_permitted, published_at,
    (lane = 'backlog' and not added_by_operator and queued_at is null and vods.started_at < oldest_at) is true as is_too_old
from control.chunks
join control.vods using (vod_id)
left join control.streamers using (streamer_id)
left join control.hidden_videos using (vod_id)
left join control.age_limits using (streamer_id),
    lateral (
        select hidden_at is null and hidden_videos.vod_id is null and (added_by_operator or vetted_at is not null)
    ) as rule (is_permitted);
