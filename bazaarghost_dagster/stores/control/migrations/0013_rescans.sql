alter table control.chunks
    add column changes jsonb,  -- how many matchups its latest rescan kept, renamed, lost and found anew
    add column unapplied jsonb,  -- what a rescan read, while the lake keeps the earlier results
    add column is_held boolean not null default false;  -- `unapplied` waits for the operator

create index on control.chunks (vod_id) where unapplied is not null;

-- The video's length as its scans saw it. One that is found shorter has been edited.
alter table control.vods add column scanned_seconds real;

-- A passing refusal by YouTube could park these for good.
update control.vods set parked_at = null, parked_reason = null
where parked_at is not null and not starts_with(parked_reason, 'The video is unavailable: ')
    and vod_id like 'yt-%' and vod_id not in (select vod_id from control.chunks);
