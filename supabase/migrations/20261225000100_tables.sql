-- What the public may see now. The tables sit in a schema that no API role can use; the only way in is through
-- the functions in `public`, and the last migration says who may call which.

create schema if not exists extensions;
create extension if not exists pg_trgm with schema extensions;
create extension if not exists fuzzystrmatch with schema extensions;

create schema search;

create type search.rank as enum ('bronze', 'silver', 'gold', 'diamond', 'legend');
create type search.name_state as enum ('complete', 'partial', 'masked', 'unreadable');

-- A name without case, separators or single-letter look-alikes.
create function search.plain(name text) returns text
language sql immutable parallel safe
return translate(lower(name collate "C"), '01i5_.- ', 'olls');

-- Names that OCR may confuse share a key. `m` and `w` are spelt out, rather than `rn` and `vv` joined,
-- so that the key of a name's start is always the start of its key.
create function search.name_key(name text) returns text
language sql immutable parallel safe
return replace(replace(search.plain(name), 'm', 'rn'), 'w', 'vv');

-- As much of the key as fits in the padding of a matchup's row.
create function search.key_start(name text) returns text
language sql immutable parallel safe
return left(search.name_key(name), 3);

create table search.streamers (
    id text collate "C" primary key,
    login text,
    display_name text not null,
    avatar_url text
);
create index on search.streamers (lower(login));

create table search.vods (
    ref integer generated always as identity primary key,
    matchups integer not null,
    started_at timestamptz,
    -- When the newest matchup was played; failing that, when the video began or was first published.
    latest_at timestamptz not null,
    expires_at timestamptz,
    checked_at timestamptz,
    published_at timestamptz not null default now(),
    duration double precision,
    confirmed boolean not null,
    live boolean not null,
    id text collate "C" not null unique check (id ~ '^[^,\s]+$'),
    platform text not null check (platform in ('twitch', 'youtube', 'hls')),
    url text not null check (url ~* '^https?://'),
    title text,
    digest text,
    streamer_id text collate "C" references search.streamers
);
create index on search.vods (streamer_id, latest_at);
create index on search.vods (latest_at, started_at);
create index on search.vods (streamer_id) where live;

create table search.names (
    ref integer generated always as identity primary key,
    name text collate "C" not null,
    key text collate "C" not null generated always as (search.name_key(name)) stored,
    unique (key, name)
);
-- Lets a prefix search take the shortest names first, and stop once its page is full.
create index on search.names (length(name), key);
create index on search.names using gin (key extensions.gin_trgm_ops) with (fastupdate = off);

create table search.matchups (
    vod_ref integer not null references search.vods,
    slot integer not null check (slot >= 0),
    time_ms integer not null check (time_ms >= 0),
    name_ref integer references search.names,
    state search.name_state not null,
    rank search.rank,
    confidence real not null,
    key_start text collate "C",
    primary key (vod_ref, slot)
);
create index on search.matchups (name_ref);
-- Lets a short prefix be filtered without visiting a row. Partial, so that no other query is tempted to scan it.
create index on search.matchups (key_start, vod_ref, rank, name_ref) where key_start is not null;

create table search.crops (
    vod_ref integer,
    slot integer,
    jpeg bytea not null,
    primary key (vod_ref, slot),
    foreign key (vod_ref, slot) references search.matchups on delete cascade
);
alter table search.crops alter jpeg set storage external;

-- No foreign key: a report outlives a rebuild of the video that it is about.
create table search.reports (
    id bigint generated always as identity primary key,
    kind text not null check (kind in ('wrong_name', 'stale')),
    vod_id text not null,
    slot integer,
    suggested_name text,
    created_at timestamptz not null default now()
);

-- How many reports of each kind were taken in the current hour, whether or not they have been read since.
create table search.report_rates (
    kind text primary key,
    hour timestamptz not null,
    taken integer not null
);

-- One row. Counting the names for every visit to the home page would read them all.
create table search.totals (
    only_row boolean primary key default true check (only_row),
    names integer not null
);
insert into search.totals (names) values (0);

alter table search.streamers enable row level security;
alter table search.vods enable row level security;
alter table search.names enable row level security;
alter table search.matchups enable row level security;
alter table search.crops enable row level security;
alter table search.reports enable row level security;
alter table search.report_rates enable row level security;
alter table search.totals enable row level security;

create function search.refuse(message text) returns void
language plpgsql as $$
begin
    raise exception using message = message, errcode = 'invalid_parameter_value';
end $$;

create function search.played_at(started_at timestamptz, time_ms integer) returns timestamptz
language sql stable parallel safe
return started_at + time_ms * interval '1 millisecond';

-- Timestamps leave as text, because API servers differ in how they write them.
create function search.iso(moment timestamptz) returns text
language sql stable parallel safe
return to_char(moment at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"+00:00"');

create function search.clamp(page_size integer, most integer) returns integer
language sql immutable parallel safe
return least(greatest(page_size, 1), most);
