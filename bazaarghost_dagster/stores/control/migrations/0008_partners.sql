-- The lake keeps a copy of this id, by which each store knows the other.
insert into control.facts (key, value) values ('home_id', to_jsonb(gen_random_uuid()));

-- The matchups, by video, of the batch that is being purged. After a kill it tells what is still to be counted.
alter table control.prunes add column purging jsonb;

-- The rest of a VOD that was added in part is planned by its chapters.
alter table control.vods add column added_whole boolean not null default false;

create or replace view control.active_vods as
select vods.*
from control.vods
left join control.streamers using (streamer_id)
where vods.parked_at is null
    and streamers.hidden_at is null
    and (vods.added_by_operator or streamers.vetted_at is not null);
