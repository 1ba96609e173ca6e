-- The search database's `search.name_key`: names that a search takes for look-alikes share it.
create function control.name_key(name text) returns text
language sql immutable parallel safe
return replace(replace(translate(lower(name collate "C"), '01i5_.- ', 'olls'), 'm', 'rn'), 'w', 'vv');

-- Whether a matchup counts for a followed name, as it does for that name's feed.
create function control.counts_for(followed text, name text, is_partial boolean) returns boolean
language sql immutable parallel safe
return control.name_key(name) = control.name_key(followed)
    or is_partial and starts_with(lower(followed collate "C"), lower(name collate "C"))
        and length(name) * 2 >= length(followed)
        and length(control.name_key(name)) >= case when length(followed) <= 4 then 2 else 3 end;

-- A Discord user, or a browser.
create table control.followers (
    follower_id bigint generated always as identity primary key,
    service text not null check (service in ('discord', 'push')),
    address text not null,  -- the user's id, or the browser's push address
    push_keys jsonb,
    dm_channel_id text,
    unique (service, address)
);

create table control.follows (
    follower_id bigint not null references control.followers on delete cascade,
    name text not null,
    is_direct boolean not null,  -- by DM or push
    guild_id text,  -- the Discord server to announce it in, if any
    since timestamptz not null default now(),
    check (is_direct or guild_id is not null)
);
create unique index on control.follows (follower_id, lower(name));
create index on control.follows (left(control.name_key(name), 2));

create table control.server_channels (
    guild_id text primary key,
    channel_id text not null
);

-- What has been searchable of each VOD, as `slot:key`, so that nothing is news twice.
create table control.seen_matchups (
    vod_id text primary key references control.vods,
    readings text[] not null default '{}',
    quiet_before timestamptz,  -- in its next publication no fight played before this is news, as after an import
    quiet_until_second integer  -- the earlier system has told of all before it, however a rescan reads that
);

create table control.news (
    vod_id text not null,
    slot integer not null,
    name text not null,
    is_partial boolean not null,
    searchable_at timestamptz not null default now()
);
create index on control.news (searchable_at);

-- One row per follower, destination and matchup, kept once it is sent so that it never is again.
create table control.outbox (
    follower_id bigint not null references control.followers on delete cascade,
    guild_id text not null,  -- empty for a DM or a push
    vod_id text not null,
    slot integer not null,
    state text not null default 'pending' check (state in ('pending', 'sent', 'dropped')),
    created_at timestamptz not null default now(),
    message_key text,  -- shared by the rows of one message from its first try on, so that a repeat can be told
    failures integer not null default 0,
    not_before timestamptz not null default now(),
    closed_at timestamptz,
    primary key (follower_id, guild_id, vod_id, slot)
);
create index on control.outbox (not_before) where state = 'pending';

create view control.unsent_news as
select distinct follower_id, destination as guild_id, vod_id, slot
from control.news
join control.follows on left(control.name_key(follows.name), 2) = left(control.name_key(news.name), 2)
    and follows.since <= searchable_at and control.counts_for(follows.name, news.name, is_partial)
left join control.server_channels as channels using (guild_id),
    unnest(array[case when is_direct then '' end, channels.guild_id]) as destination
where destination is not null and not exists (
    select from control.outbox
    where (outbox.follower_id, outbox.guild_id, outbox.vod_id, outbox.slot)
        = (follows.follower_id, destination, news.vod_id, news.slot)
);

-- What is searchable already is no news to anyone.
insert into control.seen_matchups (vod_id, quiet_before)
select distinct vod_id, now() from control.chunks where published_at is not null;
insert into control.unpublished (vod_id, urgent) select vod_id, false from control.seen_matchups on conflict do nothing;

create view ops.notifications as
select service,
    (select count(*) from control.followers where followers.service = services.service) as followers,
    (
        select count(*) from control.follows join control.followers using (follower_id)
        where followers.service = services.service
    ) as names,
    count(*) filter (where state = 'pending') as waiting,
    count(*) filter (where state = 'pending' and failures > 0) as retrying,
    count(*) filter (where state = 'sent') as sent_in_a_day,
    count(*) filter (where state = 'dropped') as dropped_in_a_day,
    extract(epoch from now() - min(created_at) filter (where state = 'pending'))::float as oldest_seconds
from (values ('discord'), ('push')) as services (service)
left join (
    select service, outbox.* from control.outbox join control.followers using (follower_id)
    where coalesce(closed_at > now() - interval '1 day', true)
) as lately using (service)
group by service;

do $$
begin
    if exists (select from pg_roles where rolname = 'bazaarghost_reader') then
        grant select on all tables in schema ops to bazaarghost_reader;
    end if;
end
$$;
