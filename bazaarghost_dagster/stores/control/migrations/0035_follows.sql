drop view control.unsent_news;

-- A followed name can be announced in several Discord servers.
alter table control.follows add column guild_ids text[] not null default '{}';
update control.follows set guild_ids = array[guild_id] where guild_id is not null;
alter table control.follows drop column guild_id, add check (is_direct or guild_ids <> '{}');

-- Since when Discord has refused our messages there. The follows stay, and their owner is told.
alter table control.followers add column dm_refused_at timestamptz;
alter table control.server_channels add column refused_at timestamptz;

-- News that waits counts as doubtful, and is judged again as it is sent.
alter table control.news add column state text not null default 'complete', add column confidence float not null default 0;
update control.news set state = 'partial' where is_partial;
alter table control.news drop column is_partial;

-- A matchup counts for a followed name if hiding that name would take it. As in the name's feed, a covered start must
-- also be long enough to mean something.
drop function control.counts_for;
create function control.counts_for(followed text, name text, state text, confidence float) returns boolean
language sql immutable parallel safe
return control.hide_takes(name, state, confidence, lower(followed), is_exact => true) and (
    control.name_key(name) = control.name_key(followed)
    or starts_with(lower(followed collate "C"), lower(name collate "C"))
        and length(name) * 2 >= length(followed)
        and length(control.name_key(name)) >= case when length(followed) <= 4 then 2 else 3 end
);

-- Where each followed name goes now: to a server, or to '' for a DM or a push. What a server refuses goes by DM.
create view control.destinations as
select follower_id, name, since, places.*
from control.follows, lateral (
    select '' as guild_id, '' as asked_for where is_direct
    union all
    select case when refused_at is null then guild_id else '' end, guild_id
    from control.server_channels where guild_id = any(guild_ids)
) as places;

create view control.unsent_news as
select distinct follower_id, guild_id, vod_id, slot
from control.news, lateral (
    select * from control.destinations
    where left(control.name_key(destinations.name), 2) = left(control.name_key(news.name), 2)
        and since <= searchable_at and control.counts_for(destinations.name, news.name, state, confidence) is true
    offset 0  -- so that each piece of news is looked up in the index, and no follow is read for nothing
) as wanted
where not exists (
    select from control.outbox
    where (outbox.follower_id, outbox.vod_id, outbox.slot) = (wanted.follower_id, news.vod_id, news.slot)
        and outbox.guild_id in (wanted.guild_id, asked_for)
);
