-- Every result is a link that a visitor can follow, never a local path.
select distinct vod_id, source
from searchable_matchups
inner join stg_vods using (vod_id)
where not coalesce(regexp_matches(source, '^https?://[^/]', 'i'), false)
