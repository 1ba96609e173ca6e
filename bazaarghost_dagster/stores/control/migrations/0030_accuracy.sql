-- The next publication fills the new columns of the lake's `matchups`.
insert into control.unpublished (vod_id, urgent)
select distinct vod_id, false from control.chunks where matchups > 0
on conflict (vod_id) do update set revision = excluded.revision;
