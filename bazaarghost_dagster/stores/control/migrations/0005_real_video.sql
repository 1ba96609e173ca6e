alter table control.vods
    add column doubtful_lookups integer not null default 0,  -- in a row; such a VOD is looked up again
    add column fingerprint text,  -- of a local file, by which it is known again after it has grown
    add column parked_worker_version integer not null default 1;  -- the worker that last failed to decode it

create index on control.chunks (vod_id) where state = 'failed';

-- A view keeps the columns that it was made with.
create or replace view control.active_vods as
select vods.*
from control.vods
left join control.streamers using (streamer_id)
where vods.parked_at is null
    and streamers.hidden_at is null
    and (vods.added_by_operator or streamers.vetted_at is not null);
