alter table control.streamers
    add column priority integer not null default 0,  -- in the backlog, higher first
    add column max_age_days integer,  -- null for the default, and 0 for no limit
    add column retention_days integer,
    -- For YouTube channels.
    add column handle text,
    add column followed_lists text[] not null default '{}',
    add column title_filter text;

alter table control.chunks
    add column queued_at timestamptz,  -- when it was last put back in line
    add column failing_since timestamptz;

-- A request waits until `not_before`, if it met an outage or its video is still growing.
alter table control.backfills
    add column not_before timestamptz not null default now(),
    add column start_second integer not null default 0,
    add column is_growing boolean not null default false;

-- Digests of the rows that an import has acted on, so that it does not undo what was decided since.
create table control.imported_rows (digest bytea primary key);

create view control.age_limits as
select streamer_id, now() - make_interval(days => nullif(coalesce(max_age_days, (value #>> '{}')::integer), 0)) as oldest_at
from control.streamers left join control.facts on key = 'default_max_age_days';

-- The chunks that are scanned when their turn comes. What the operator asked for has no age limit.
create view control.wanted_chunks as
select chunk_key, vod_id, streamer_id, lane, state, failures, not_before, start_second, end_second,
    greatest(planned_at, queued_at) as waiting_since
from control.chunks
join control.active_vods as vods using (vod_id)
left join control.age_limits using (streamer_id)
where lane = 'live' or added_by_operator or queued_at is not null or vods.started_at >= coalesce(oldest_at, '-infinity');

create or replace view control.streamer_backlog as
select streamer_id, count(*) as eligible_vods, max(started_at) as latest_eligible_at, max(priority) as priority
from control.vods left join control.streamers using (streamer_id)
where eligible and parked_at is null
group by streamer_id;

create or replace view ops.backlog as
select lane, count(chunk_key) as chunks, count(*) filter (where failures > 0) as retrying,
    coalesce(sum(end_second - start_second), 0)::float / 3600 as video_hours,
    extract(epoch from now() - min(waiting_since))::float as oldest_seconds
from (values ('live'), ('backlog')) as lanes (lane)
left join (select * from control.wanted_chunks where state in ('pending', 'leased')) as waiting using (lane)
group by lane;

create or replace view ops.chunks as
select chunk_key, vod_id, streamer_id, display_name as streamer, source, lane, state,
    start_second, end_second, vods.started_at + make_interval(secs => start_second) as broadcast_at,
    planned_at, not_before, failures, error_kind, error_message, scanned_at, matchups, mean_confidence, parked_reason,
    -- No retry helps a video that is gone, or one that may not be scanned. The prefix is `control.vods.UNAVAILABLE`.
    (state = 'failed' or state in ('pending', 'done') and failures > 0)
        and starts_with(parked_reason, 'The video is unavailable: ') is not true and is_permitted as is_failing,
    login, is_permitted, published_at,
    (lane = 'backlog' and not added_by_operator and queued_at is null and vods.started_at < oldest_at) is true as is_too_old
from control.chunks
join control.vods using (vod_id)
left join control.streamers using (streamer_id)
left join control.age_limits using (streamer_id),
    lateral (select hidden_at is null and (added_by_operator or vetted_at is not null)) as rule (is_permitted);
