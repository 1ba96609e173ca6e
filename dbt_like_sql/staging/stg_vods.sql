-- One row per cataloged video, with whether it shows The Bazaar: `confirmed`, `none`, or `unknown` until its
-- chapters have been read.
select
    vods.vod_id,
    vods.platform,
    vods.streamer_id,
    vods.source,
    vods.title,
    vods.started_at,
    greatest(vods.duration, segments.recorded_seconds) as duration,
    vods.expires,
    coalesce(segments.recording, false) as is_recording,
    coalesce(segments.presence, 'unknown') as bazaar_presence,
    segments.problem as chapter_problem
from catalog.vods
left join catalog.segments using (vod_id)
