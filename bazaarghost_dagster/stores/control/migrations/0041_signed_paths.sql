-- CDNs sign addresses in the path too: with parameters, a named part or a JSON web token.
create function control.may_hold_a_secret(address text) returns boolean
language sql immutable parallel safe
return address ~ '\?|^[^/]*//[^/]*@'
    or address ~* '^[^#]*([=;]|%3d|/(token|sig|signature|hmac|secret)/|eyj[a-z0-9_-]{10,}\.eyj)';

drop index control.vods_vod_id_idx;
create index on control.vods (vod_id) where vod_id like 'hls-%' and control.may_hold_a_secret(source);

create or replace view control.withheld_videos as
select vod_id, 'hidden' as reason from control.hidden_videos
union all
select vod_id, 'private' from control.vods
where vod_id like 'hls-%' and control.may_hold_a_secret(source)
    and vod_id not in (select vod_id from control.public_addresses union all select vod_id from control.hidden_videos);

insert into control.unpublished (vod_id, urgent)
select vod_id, true from control.withheld_videos where reason = 'private'
on conflict (vod_id) do update set revision = excluded.revision, urgent = true;
