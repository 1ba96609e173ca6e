-- One row per scanned chunk: how many fights the game's clock showed, and of how many the plate was found.
select
    vod_id,
    chunk_key,
    streamer_id,
    coalesce(streamers.display_name, 'No channel') as streamer,
    vods.started_at + to_seconds(start_second) as played_at,
    scanned_at,
    (end_second - start_second - gap_seconds) / 3600 as hours,
    detections as matchups,
    coalesce(fights_on_clock, 0) as fights,
    coalesce(fights_on_clock - len(unseen_fights), 0) as found
from stg_scans
inner join stg_vods as vods using (vod_id)
left join stg_streamers as streamers using (streamer_id)
where not coalesce(streamers.is_hidden, false)
