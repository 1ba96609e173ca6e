alter table control.chunks
    add column results integer,  -- matchups whose winner is known; null where the worker could not tell any
    add column skipped_seconds real not null default 0,  -- not scouted, on the word of the game's clock
    add column unfinished_at integer;  -- with a fight's result yet to come: the video's length. It is scanned again when that grows

-- Streamers, and videos that have none, on which skipping would have missed a matchup.
create table control.no_skipping (
    subject text primary key,
    since timestamptz not null default now()
);

alter table control.corrections add column winner text check (winner in ('ghost', 'streamer', 'unknown'));

-- A report suggests either a name or a winner. One that was closed may be made again.
alter table control.reports
    alter suggested_name drop not null,
    add column suggested_winner text check (suggested_winner in ('ghost', 'streamer')),
    drop constraint reports_vod_id_slot_suggested_name_key;
create unique index on control.reports (vod_id, slot, coalesce(suggested_name, ''), coalesce(suggested_winner, ''))
where state = 'open';

-- How many of each vetted streamer's latest 30 or so fights have a known result, against those before.
create view ops.known_results as
select streamer_id, display_name as streamer, recent_fights, recent_share, usual_share,
    coalesce(recent_fights >= 15 and usual_fights >= 20 and usual_share >= 0.5, false) as has_baseline
from control.streamers, lateral (
    select sum(matchups) filter (where is_recent) as recent_fights,
        sum(matchups) filter (where not is_recent) as usual_fights,
        sum(results) filter (where is_recent)::float / sum(matchups) filter (where is_recent) as recent_share,
        sum(results) filter (where not is_recent)::float / sum(matchups) filter (where not is_recent) as usual_share,
        max(started_at) as latest_at
    from (
        select *, sum(matchups) over (order by started_at desc, start_second desc) - matchups < 30 as is_recent
        from (
            select vods.started_at, start_second, matchups, results
            from control.vods
            join control.chunks using (vod_id)
            where vods.streamer_id = streamers.streamer_id and matchups > 0 and results is not null
            order by vods.started_at desc, start_second desc
            limit 200
        ) as latest
    ) as divided
) as summed
where vetted_at is not null and latest_at > now() - interval '14 days';

do $$
begin
    if exists (select from pg_roles where rolname = 'bazaarghost_reader') then
        grant select on all tables in schema ops to bazaarghost_reader;
    end if;
end
$$;
