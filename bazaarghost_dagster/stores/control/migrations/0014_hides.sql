-- An exact hide leaves the sure readings of other spellings. Earlier hides, also those in backups, take them too.
alter table control.hidden_players add column is_exact boolean not null default false;

-- These two are the macros of the same names in `dbt_like_sql/macros.sql`.
create function control.is_doubtful(state text, confidence float) returns boolean
language sql immutable parallel safe
return state <> 'complete' or confidence < 0.9;

create function control.hide_takes(name text, state text, confidence float, player text, is_exact boolean) returns boolean
language sql immutable parallel safe
return left(control.name_key(name), 2) = left(control.name_key(player), 2)
    and (
        control.name_key(name) = control.name_key(player)
        or state = 'partial' and starts_with(control.name_key(player), control.name_key(name))
    )
    and (not is_exact or lower(name) = player or control.is_doubtful(state, confidence));

-- This and the next table refer to no other, as a decision may be carried into a database that lacks the video.
create table control.hidden_videos (
    vod_id text primary key,
    decided_at timestamptz not null default now()
);

-- Where visitors are sent instead of to the address that is scanned.
create table control.public_addresses (
    vod_id text primary key,
    url text not null
);

-- A playlist's query or password may be a secret. Twitch's and YouTube's addresses are written by us, and hold none.
create index on control.vods (vod_id) where vod_id like 'hls-%' and source ~ '\?|^[^/]*//[^/]*@';
create view control.withheld_videos as
select vod_id, 'hidden' as reason from control.hidden_videos
union all
select vod_id, 'private' from control.vods
where vod_id like 'hls-%' and source ~ '\?|^[^/]*//[^/]*@'
    and vod_id not in (select vod_id from control.public_addresses union all select vod_id from control.hidden_videos);

create or replace view control.active_vods as
select vods.*
from control.vods
left join control.streamers using (streamer_id)
where vods.parked_at is null
    and streamers.hidden_at is null
    and (vods.added_by_operator or streamers.vetted_at is not null)
    and not exists (select from control.hidden_videos where hidden_videos.vod_id = vods.vod_id);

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
left join control.hidden_videos using (vod_id)
left join control.age_limits using (streamer_id),
    lateral (
        select hidden_at is null and hidden_videos.vod_id is null and (added_by_operator or vetted_at is not null)
    ) as rule (is_permitted);

-- The next publication takes private addresses out of search, and hidden players out of the lake's `matchups`.
insert into control.unpublished (vod_id, urgent)
select vod_id, reason is not null
from control.vods left join control.withheld_videos using (vod_id)
where reason is not null
    or exists (select from control.hidden_players) and vod_id in (select vod_id from control.chunks where matchups > 0)
on conflict (vod_id) do update set revision = excluded.revision, urgent = unpublished.urgent or excluded.urgent;
