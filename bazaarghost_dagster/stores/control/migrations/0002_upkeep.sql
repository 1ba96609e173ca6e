-- The chunks whose plate crops have been sent to the search database, whether or not it has trimmed them since.
create table control.sent_crops (
    chunk_key text primary key,
    vod_id text not null,
    digest text not null,
    played_at timestamptz not null,
    bytes integer not null
);
create index on control.sent_crops (vod_id);

-- One row per export of the archive, counting what was then purged.
create table control.prunes (
    prune_id bigint generated always as identity primary key,
    pruned_at timestamptz not null default now(),
    export text not null,
    export_bytes bigint not null,
    videos integer not null default 0,
    matchups integer not null default 0,
    videos_left integer not null,
    matchups_left integer not null
);
