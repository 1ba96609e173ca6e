-- Its title fails its channel's filter, and nothing of it was scanned when that was found.
alter table control.vods add column is_filtered_out boolean not null default false;

create or replace view control.active_vods as
select vods.*
from control.vods
left join control.streamers using (streamer_id)
where vods.parked_at is null
    and streamers.hidden_at is null
    and (vods.added_by_operator or streamers.vetted_at is not null and not vods.is_filtered_out)
    and not exists (select from control.hidden_videos where hidden_videos.vod_id = vods.vod_id);
