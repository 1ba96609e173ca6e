create schema control;

create table control.streamers (
    streamer_id text primary key,
    login text not null,
    display_name text not null,
    discovered_at timestamptz not null default now(),
    last_seen_at timestamptz,  -- last found streaming the game, or with a VOD of it
    vetted_at timestamptz,
    profile jsonb,
    profile_digest text,
    hidden_at timestamptz,
    refreshed_at timestamptz,  -- last complete listing of the channel's VODs
    refresh_error text,
    live_stream_id text,
    live_game_id text,
    look_at timestamptz,  -- when the live sentinel next asks Twitch about the channel
    unsettled_looks integer not null default 0
);
create index on control.streamers (login);

create table control.vods (
    vod_id text primary key,
    streamer_id text references control.streamers,
    source text not null,  -- what the worker is given
    started_at timestamptz not null,
    added_by_operator boolean not null default false,
    stage text not null default 'listed' check (stage in ('listed', 'segmented', 'planned')),
    listed_seconds integer,  -- the length for which the stage was last set to listed
    chapter_error text,
    eligible boolean not null default false,  -- has a confirmed Bazaar segment
    recording boolean not null default false,
    recorded_seconds integer,
    grown_at timestamptz,  -- when recorded_seconds last changed
    window_due_at timestamptz,
    flagged_at timestamptz,  -- when a visitor last had its availability checked
    parked_at timestamptz,
    parked_reason text
);
create index on control.vods (streamer_id);

create table control.leases (
    lease_id uuid primary key default gen_random_uuid(),
    lane text not null check (lane in ('live', 'backlog')),
    runner text not null,
    run_id text,
    granted_at timestamptz not null default now(),
    expires_at timestamptz not null
);

create table control.chunks (
    chunk_key text primary key,
    vod_id text not null references control.vods,
    start_second integer not null,
    end_second integer not null check (end_second > start_second),
    lane text not null check (lane in ('live', 'backlog')),
    state text not null default 'pending' check (state in ('pending', 'leased', 'running', 'done', 'failed')),
    planned_at timestamptz not null default now(),
    not_before timestamptz not null default now(),
    failures integer not null default 0,  -- in a row; sets the backoff
    error_kind text,
    error_message text,
    lease_id uuid references control.leases,
    started_at timestamptz,
    progress_at timestamptz,
    percent real not null default 0,
    worker_load real,
    worker_rss_mb real,
    -- The rest describes the results now in the lake.
    scanned_at timestamptz,
    published_at timestamptz,  -- when they first became searchable
    matchups integer,
    mean_confidence real,
    gap_seconds real,
    worker_version integer,
    profile_digest text,
    check ((lease_id is not null) = (state in ('leased', 'running')))
);
create index on control.chunks (vod_id);
create index on control.chunks (lease_id) where lease_id is not null;
create index on control.chunks (lane, not_before) where state = 'pending';

create table control.attempts (
    attempt_id bigint generated always as identity primary key,
    chunk_key text not null references control.chunks on delete cascade,
    runner text not null,
    finished_at timestamptz not null default now(),
    outcome text not null check (outcome in ('complete', 'gaps', 'failed')),
    error_kind text,
    error_message text,
    wall_seconds real,
    cpu_seconds real,
    fetched_bytes bigint,
    peak_rss_mb real
);
create index on control.attempts (finished_at);
create index on control.attempts (chunk_key);

create table control.eventsub_inbox (
    message_id text primary key,
    kind text not null,
    subscription_type text,
    streamer_id text,
    status text,
    received_at timestamptz not null default now(),
    handled_at timestamptz
);
create index on control.eventsub_inbox (received_at) where handled_at is null;

-- VODs whose rows in the search database may be out of date.
create sequence control.revisions;
create table control.unpublished (
    vod_id text primary key references control.vods,
    revision bigint not null default nextval('control.revisions'),
    urgent boolean not null,
    since timestamptz not null default now()
);

create table control.check_requests (
    vod_id text primary key references control.vods,
    revision bigint not null default nextval('control.revisions'),
    since timestamptz not null default now(),
    retry_at timestamptz  -- set once a check has gone unanswered
);

-- Runs wanted ahead of their schedule.
create table control.job_requests (
    job text not null,
    config jsonb not null,
    revision bigint not null default nextval('control.revisions'),
    primary key (job, config)
);

create table control.corrections (
    vod_id text not null references control.vods,
    slot integer not null,
    name text,
    removed boolean not null default false,
    decided_at timestamptz not null default now(),
    primary key (vod_id, slot)
);

create table control.hidden_players (
    lower_name text primary key,
    decided_at timestamptz not null default now()
);

create table control.reports (
    report_id bigint generated always as identity primary key,
    vod_id text not null references control.vods,
    slot integer not null,
    suggested_name text not null,
    reported_at timestamptz not null,
    state text not null default 'open' check (state in ('open', 'accepted', 'dismissed')),
    unique (vod_id, slot, suggested_name)
);

create table control.incidents (
    incident_id bigint generated always as identity primary key,
    key text not null,
    message text not null,
    opened_at timestamptz not null default now(),
    closed_at timestamptz,
    opening_sent_at timestamptz,
    closing_sent_at timestamptz
);
create unique index on control.incidents (key) where closed_at is null;

-- Single values that outlive a run, such as the time of the last poll.
create table control.facts (
    key text primary key,
    value jsonb not null,
    noted_at timestamptz not null default now()
);

create view control.streamer_backlog as
select streamer_id, count(*) as eligible_vods, max(started_at) as latest_eligible_at
from control.vods
where eligible and parked_at is null
group by streamer_id;

-- The VODs that may be cataloged and scanned.
create view control.active_vods as
select vods.*
from control.vods
left join control.streamers using (streamer_id)
where vods.parked_at is null
    and streamers.hidden_at is null
    and (vods.added_by_operator or streamers.vetted_at is not null);
