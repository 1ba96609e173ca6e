-- Videos that the operator asked for in the console, kept so that it can tell how each went.
create table control.backfills (
    source text primary key,
    vod_id text not null,
    requested_at timestamptz not null default now(),
    state text not null default 'waiting' check (state in ('waiting', 'cataloged', 'failed')),
    problem text
);

-- Only views live here. Days are UTC days, and every figure is a plain number.
create schema ops;

create view ops.days as
select (now() at time zone 'UTC')::date - days_ago as day from generate_series(0, 29) as days_ago;

create view ops.chunks as
select chunk_key, vod_id, streamer_id, display_name as streamer, source, lane, state,
    start_second, end_second, vods.started_at + make_interval(secs => start_second) as broadcast_at,
    planned_at, not_before, failures, error_kind, error_message, scanned_at, matchups, mean_confidence, parked_reason,
    -- No retry helps a video that is gone. The prefix is `control.vods.UNAVAILABLE`.
    (state = 'failed' or state = 'pending' and failures > 0)
        and starts_with(parked_reason, 'The video is unavailable: ') is not true as is_failing
from control.chunks
join control.vods using (vod_id)
left join control.streamers using (streamer_id);

create view ops.chunks_in_progress as
select chunk_key, display_name as streamer, chunks.lane, runner, percent, chunks.started_at, progress_at
from control.chunks
join control.leases using (lease_id)
join control.vods using (vod_id)
left join control.streamers using (streamer_id)
where state = 'running' and lease_id is not null;

-- One row per run that holds chunks.
create view ops.workers as
select runner, leases.lane, granted_at, count(chunk_key) as chunks_held,
    max(worker_load) filter (where state = 'running') as load,
    max(worker_rss_mb) filter (where state = 'running') as rss_mb
from control.leases
left join control.chunks using (lease_id)
group by leases.lease_id;

create view ops.backlog as
select lane, count(chunk_key) as chunks, count(*) filter (where failures > 0) as retrying,
    coalesce(sum(end_second - start_second), 0)::float / 3600 as video_hours,
    extract(epoch from now() - min(waiting_since))::float as oldest_seconds
from (values ('live'), ('backlog')) as lanes (lane)
left join (
    -- A chunk that is to be scanned again has waited since it was put back in line.
    select chunk_key, lane, failures, start_second, end_second,
        case when failures = 0 then not_before else coalesce(scanned_at, planned_at) end as waiting_since
    from control.chunks
    join control.active_vods using (vod_id)
    where state in ('pending', 'leased')
) as waiting using (lane)
group by lane;

create view ops.completions_per_day as
select day, coalesce(completed, 0) as completed, coalesce(with_gaps, 0) as with_gaps, coalesce(failed, 0) as failed
from ops.days
left join (
    select (finished_at at time zone 'UTC')::date as day,
        count(*) filter (where outcome = 'complete') as completed,
        count(*) filter (where outcome = 'gaps') as with_gaps,
        count(*) filter (where outcome = 'failed') as failed
    from control.attempts
    where finished_at > now() - interval '30 days'
    group by 1
) as counted using (day);

-- An imported scan was paid for on another machine, and a failure says nothing of what a scan costs.
create view ops.scan_costs as
select finished_at, runner, wall_seconds, cpu_seconds, fetched_bytes, peak_rss_mb
from control.attempts
where outcome <> 'failed' and runner <> 'import';

create view ops.run_time as
select count(*) as chunks,
    percentile_cont(0.5) within group (order by wall_seconds) as p50_seconds,
    percentile_cont(0.95) within group (order by wall_seconds) as p95_seconds
from ops.scan_costs
where finished_at > now() - interval '7 days';

create view ops.run_time_per_day as
select day, seconds[1] as p50_seconds, seconds[2] as p95_seconds
from ops.days
left join (
    select (finished_at at time zone 'UTC')::date as day,
        percentile_cont(array[0.5, 0.95]) within group (order by wall_seconds) as seconds
    from ops.scan_costs
    where finished_at > now() - interval '30 days'
    group by 1
) as measured using (day);

create view ops.runners as
select runner, count(*) as chunks, sum(cpu_seconds::float) as cpu_seconds, sum(fetched_bytes)::float as fetched_bytes,
    max(peak_rss_mb) as peak_rss_mb
from ops.scan_costs
where finished_at > now() - interval '7 days'
group by runner;

create view ops.worker_use_per_day as
select day, mean_load, peak_load, mean_rss_mb, peak_rss_mb
from ops.days
left join (
    select (progress_at at time zone 'UTC')::date as day, avg(worker_load) as mean_load, max(worker_load) as peak_load
    from control.chunks
    where progress_at > now() - interval '30 days'
    group by 1
) as load using (day)
left join (
    select (finished_at at time zone 'UTC')::date as day,
        avg(peak_rss_mb) as mean_rss_mb, max(peak_rss_mb) as peak_rss_mb
    from ops.scan_costs
    where finished_at > now() - interval '30 days'
    group by 1
) as memory using (day);

-- By the day on which the VOD began, not the day on which it was scanned.
create view ops.matchups_per_streamer_day as
select (vods.started_at at time zone 'UTC')::date as day, streamer_id, display_name as streamer,
    sum(matchups) as matchups, sum(end_second - start_second)::float / 3600 as video_hours
from control.chunks
join control.vods using (vod_id)
left join control.streamers using (streamer_id)
where scanned_at is not null
group by 1, 2, 3;

create view ops.failures_by_reason as
select reason, attempts, finished_at as latest_at, error_message as latest_message
from (
    select error_kind as reason, count(*) as attempts, max(attempt_id) as attempt_id
    from control.attempts
    where outcome <> 'complete' and finished_at > now() - interval '7 days'
    group by error_kind
) as counted
join control.attempts using (attempt_id);

-- From the broadcast of a live chunk's last second until its matchups could be searched.
create view ops.live_delays as
select chunk_key, published_at, extract(epoch from published_at - vods.started_at)::float - end_second as seconds
from control.chunks
join control.vods using (vod_id)
where lane = 'live' and published_at is not null;

create view ops.search_delay as
select count(*) as chunks,
    percentile_cont(0.5) within group (order by seconds) as p50_seconds,
    percentile_cont(0.95) within group (order by seconds) as p95_seconds
from ops.live_delays
where published_at > now() - interval '7 days';

create view ops.search_delay_per_day as
select day, seconds[1] as p50_seconds, seconds[2] as p95_seconds
from ops.days
left join (
    select (published_at at time zone 'UTC')::date as day,
        percentile_cont(array[0.5, 0.95]) within group (order by seconds) as seconds
    from ops.live_delays
    where published_at > now() - interval '30 days'
    group by 1
) as measured using (day);

-- The search database may be elsewhere, so its size is what the publisher last measured.
create view ops.database_size as
select (value ->> 'database_bytes')::bigint as search_bytes, (value ->> 'cap_bytes')::bigint as cap_bytes,
    (value ->> 'crop_bytes')::bigint as crop_bytes, (value ->> 'matchups')::bigint as searchable_matchups,
    noted_at as measured_at, pg_database_size(current_database()) as pipeline_bytes
from (values ('search_database_size')) as wanted (key)
left join control.facts using (key);

create view ops.totals as
select count(*) filter (where state = 'done') as chunks_done,
    count(*) filter (where state = 'failed' and is_failing) as chunks_failed,
    coalesce(sum(matchups), 0) as matchups,
    coalesce(sum(end_second - start_second) filter (where scanned_at is not null), 0)::float / 3600 as video_hours,
    (select count(*) from control.vods where parked_at is not null) as vods_parked,
    (select count(*) from control.streamers where vetted_at is not null) as streamers_vetted,
    (select count(*) from control.streamers where live_stream_id is not null) as streamers_live,
    (select count(*) from control.reports where state = 'open') as reports_open
from ops.chunks;

create view ops.incidents as
select incident_id, key, message, opened_at, closed_at from control.incidents;

-- Each vetted streamer's latest three hours of scanned video, against what came before, up to 200 chunks in all.
create view ops.streamer_health as
with compared as (
    select streamer_id, display_name as streamer, latest_at, recent_hours, recent_matchups, usual_hours,
        recent_matchups / recent_hours as recent_per_hour, usual_matchups / usual_hours as usual_per_hour,
        usual_matchups / usual_hours * recent_hours as expected_matchups, recent_confidence, usual_confidence
    from control.streamers, lateral (
        select max(broadcast_at) as latest_at,
            sum(hours) filter (where is_recent) as recent_hours,
            sum(hours) filter (where not is_recent) as usual_hours,
            sum(matchups) filter (where is_recent) as recent_matchups,
            sum(matchups) filter (where not is_recent) as usual_matchups,
            sum(mean_confidence * matchups) filter (where is_recent)
                / nullif(sum(matchups) filter (where is_recent and mean_confidence is not null), 0) as recent_confidence,
            sum(mean_confidence * matchups) filter (where not is_recent)
                / nullif(sum(matchups) filter (where not is_recent and mean_confidence is not null), 0) as usual_confidence
        from (
            select broadcast_at, hours, matchups, mean_confidence,
                sum(hours) over (order by broadcast_at desc rows unbounded preceding) - hours < 3 as is_recent
            from (
                select vods.started_at + make_interval(secs => start_second) as broadcast_at, matchups, mean_confidence,
                    (end_second - start_second - coalesce(gap_seconds, 0))::float / 3600 as hours
                from control.vods
                join control.chunks using (vod_id)
                where vods.streamer_id = streamers.streamer_id and scanned_at is not null
                    and end_second - start_second > coalesce(gap_seconds, 0)
                order by vods.started_at desc, start_second desc
                limit 200
            ) as latest
        ) as divided
    ) as summed
    where vetted_at is not null and latest_at > now() - interval '14 days'
)
select streamer_id, streamer, latest_at, recent_hours, recent_matchups, expected_matchups,
    recent_per_hour, usual_per_hour, recent_confidence, usual_confidence,
    coalesce(usual_hours >= 3 and expected_matchups >= 10, false) as has_baseline,
    -- Under half the usual, and three standard deviations of a Poisson count below it.
    coalesce(
        usual_hours >= 3 and expected_matchups >= 10
            and recent_matchups < least(expected_matchups / 2, expected_matchups - 3 * sqrt(expected_matchups)),
        false
    ) as yield_dropped,
    coalesce(usual_hours >= 3 and recent_matchups >= 5 and recent_confidence < usual_confidence - 0.1, false)
        as confidence_dropped
from compared;

do $$
begin
    -- Roles belong to the whole cluster: another database may make this one first, or we may not be allowed to.
    begin
        if not exists (select from pg_roles where rolname = 'bazaarghost_reader') then
            create role bazaarghost_reader nologin;
        end if;
    exception when duplicate_object or unique_violation or insufficient_privilege then
        null;
    end;
    if exists (select from pg_roles where rolname = 'bazaarghost_reader') then
        grant usage on schema ops to bazaarghost_reader;
        grant select on all tables in schema ops to bazaarghost_reader;
    end if;
end
$$;
