-- One row per matchup whose video can no longer be watched. It returns to search if the video does.
select
    matchups.*,
    vod_status.login,
    vod_status.title,
    vod_status.started_at,
    vod_status.unavailable_since as archived_at,
    vod_status.availability_reason as reason
from matchups
inner join vod_status using (vod_id)
where vod_status.availability = 'unavailable'
