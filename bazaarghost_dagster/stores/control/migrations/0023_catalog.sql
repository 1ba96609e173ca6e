-- Postgres now owns streamers, VODs and their segments. Their tables in the lake are snapshots.
alter table control.streamers add column platform text not null default 'twitch', add column avatar_url text;
update control.streamers set platform = 'youtube' where streamer_id like 'yt-%';

alter table control.vods rename listed_seconds to duration;
alter view control.active_vods rename listed_seconds to duration;
update control.vods set duration = 0 where duration is null;
alter table control.vods
    alter duration set default 0,
    alter duration set not null,
    add column platform text not null default 'twitch',
    add column title text,
    add column expires boolean not null default false,
    -- With `chapter_error` and `recorded_seconds`, what the latest lookup found. `presence` is null before the first.
    add column presence text check (presence in ('confirmed', 'none', 'unknown')),
    add column spans jsonb not null default '[]',
    add column length_is_stated boolean not null default false,  -- `recorded_seconds` was told to us, not measured
    add column is_unlisted boolean not null default false,  -- its channel's latest full listing left it out
    add column found_recording boolean not null default false;  -- `recording` follows once that is planned

update control.vods set found_recording = recording, length_is_stated = doubtful_lookups > 0,
    expires = vod_id !~ '^(yt|hls|file)-',
    platform = case split_part(vod_id, '-', 1)
        when 'yt' then 'youtube' when 'hls' then 'hls' when 'file' then 'file' else 'twitch' end,
    -- Planning needs the spans, which are not here yet.
    stage = case stage when 'segmented' then 'listed' else stage end;

create or replace view control.active_vods as
select vods.*
from control.vods
left join control.streamers using (streamer_id)
where vods.parked_at is null
    and streamers.hidden_at is null
    and (vods.added_by_operator or streamers.vetted_at is not null)
    and not exists (select from control.hidden_videos where hidden_videos.vod_id = vods.vod_id);

-- Whoever next opens the lake brings the other columns over: see `stores/control/earlier_catalog.py`.
insert into control.facts (key, value)
select 'catalog_still_in_lake', 'true'
where exists (select from control.vods) or exists (select from control.streamers where hidden_at is null);
