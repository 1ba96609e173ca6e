-- An event only calls for a refresh of its channel, so the webhook now notes that directly.
alter table control.streamers rename look_at to refresh_at;
update control.streamers set refresh_at = now()
where streamer_id in (select streamer_id from control.eventsub_inbox where handled_at is null);
drop table control.eventsub_inbox;

-- A fight that the video's end cut off is now retried like any other missing result.
update control.chunks set state = 'pending', not_before = now(), queued_at = now()
from control.vods where vods.vod_id = chunks.vod_id and recording and state = 'done' and unfinished_at is not null;

-- The longest that one of a live chunk's matchups took from its plate to search.
alter table control.chunks drop column unfinished_at, add column search_delay real;
update control.chunks set search_delay = seconds from ops.live_delays where live_delays.chunk_key = chunks.chunk_key;

create or replace view ops.live_delays as
select chunk_key, published_at, search_delay::float as seconds from control.chunks where search_delay is not null;

-- An open chunk is still being recorded, so it is followed, and is not given to an ordinary scan.
create or replace view control.wanted_chunks as
select chunk_key, vod_id, streamer_id, lane, state, failures, not_before, start_second, end_second,
    greatest(planned_at, queued_at) as waiting_since,
    (recording and vetted_at is not null and end_second > recorded_seconds) is true as is_open
from control.chunks
join control.active_vods as vods using (vod_id)
left join control.streamers using (streamer_id)
left join control.age_limits using (streamer_id)
where lane = 'live' or added_by_operator or queued_at is not null or vods.started_at >= coalesce(oldest_at, '-infinity');

create or replace view ops.backlog as
select lane, count(chunk_key) as chunks, count(*) filter (where failures > 0) as retrying,
    coalesce(sum(end_second - start_second), 0)::float / 3600 as video_hours,
    extract(epoch from now() - min(waiting_since))::float as oldest_seconds
from (values ('live'), ('backlog')) as lanes (lane)
left join (
    select * from control.wanted_chunks where state = 'pending' or state = 'leased' and not is_open
) as waiting using (lane)
group by lane;

-- A stream's last chunk reaches past its end.
create or replace view ops.matchups_per_streamer_day as
select (vods.started_at at time zone 'UTC')::date as day, streamer_id, display_name as streamer, sum(matchups) as matchups,
    sum(greatest(least(end_second, recorded_seconds) - start_second, 0))::float / 3600 as video_hours
from control.chunks
join control.vods using (vod_id)
left join control.streamers using (streamer_id)
where scanned_at is not null
group by 1, 2, 3;
