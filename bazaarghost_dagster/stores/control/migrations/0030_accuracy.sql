-- Names that keep repeating in one streamer's fights. Like corrections, these rows may outlive their video.
create table control.held_names (
    subject text not null,  -- the streamer's id, or that of a video which has none
    name text not null,
    decision text check (decision in ('released', 'kept_out')),
    vod_ids text[] not null default '{}'  -- while there is no decision: where the name holds matchups back
);
create unique index on control.held_names (subject, control.name_key(name));
create index on control.vods (coalesce(streamer_id, vod_id), started_at, vod_id);

create view control.held_names_by_vod as
select vod_id, subject, name as held_name
from control.held_names
join control.vods on coalesce(streamer_id, vod_id) = subject
where decision is distinct from 'released';

-- The macro `hold_takes` of `dbt_like_sql/macros.sql`, for a notice that is about to be sent.
create function control.is_held(vod text, in_slot integer, read_name text, state text) returns boolean
language sql stable
return exists (
    select from control.held_names_by_vod where vod_id = vod and control.hide_takes(read_name, state, 0, held_name, false)
) and not exists (select from control.corrections where (vod_id, slot) = (vod, in_slot) and name is not null);

-- A plate that the operator has looked at. What they decided is in `corrections`. The reading and the crop are copied
-- here, as a rescan replaces those in the lake and a prune deletes them.
create table control.reviews (
    vod_id text not null,
    slot integer not null,
    queue text not null check (queue in ('doubtful', 'random')),
    read_name text,
    read_state text not null,
    rank text,
    jpeg bytea not null,
    -- The correction that it had before, for an undo.
    earlier_name text,
    was_removed boolean not null,
    reviewed_at timestamptz not null default now(),
    primary key (vod_id, slot, queue)
);

-- Yield is a guess at missed fights. Where the game's clock shows, it counts them, and a drop in yield means nothing.
alter view ops.streamer_health set schema control;
create view ops.streamer_health as
select streamer_id, streamer, latest_at, recent_hours, recent_matchups, expected_matchups,
    recent_per_hour, usual_per_hour, recent_confidence, usual_confidence, has_baseline,
    yield_dropped and not exists (select from control.facts where key = 'clock_shows' and value ? streamer_id)
        as yield_dropped,
    confidence_dropped
from control.streamer_health;

do $$
begin
    if exists (select from pg_roles where rolname = 'bazaarghost_reader') then
        revoke all on control.streamer_health from bazaarghost_reader;
        grant select on ops.streamer_health to bazaarghost_reader;
    end if;
end
$$;

-- The next publication fills the new columns of the lake's `matchups`, and looks for repeating names.
insert into control.unpublished (vod_id, urgent)
select distinct vod_id, false from control.chunks where matchups > 0
on conflict (vod_id) do update set revision = excluded.revision;
