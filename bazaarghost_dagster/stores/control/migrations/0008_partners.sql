-- The lake keeps a copy of this id, by which each store knows the other.
insert into control.facts (key, value) values ('home_id', to_jsonb(gen_random_uuid()));

-- The matchups, by video, of the batch that is being purged. After a kill it tells what is still to be counted.
alter table control.prunes add column purging jsonb;
