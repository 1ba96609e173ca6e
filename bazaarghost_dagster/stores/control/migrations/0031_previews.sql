-- Each streamer's latest preview. Its plates and frames are files in the home.
create table control.previews (
    streamer_id text primary key references control.streamers,
    verdict text,
    reason text,
    previewed_at timestamptz,
    vod_starts timestamptz[],  -- of their eligible VODs, the latest first
    game_seconds integer[],  -- in each of those
    bytes_per_second double precision,  -- that scanning the sample fetched
    problem text,  -- why the latest try gave no verdict
    failing_since timestamptz,
    retry_at timestamptz
);

-- Vetting in bulk passes over those whom the operator has unvetted. Until now, only their listed VODs told of that.
alter table control.streamers add column unvetted_at timestamptz;
update control.streamers set unvetted_at = now()
where vetted_at is null and streamer_id in (select streamer_id from control.vods where not added_by_operator);
