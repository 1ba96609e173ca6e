-- The site's other pages. A `get_` function answers with one row, or none.

create type public.streamer as (
    id text, login text, display_name text, avatar_url text, live boolean, vods integer, matchups integer,
    latest_at text, latest_vod_id text
);

create type public.vod as (
    id text, platform text, url text, title text, started_at text, duration double precision,
    expires_at text, checked_at text, confirmed boolean, live boolean, matchups integer, times jsonb,
    streamer_id text, streamer_login text, streamer text, avatar_url text, cursor text
);

-- If the pipeline stops, nobody is left to say that a stream has ended.
create function search.is_live(live boolean, published_at timestamptz) returns boolean
language sql stable
return live and published_at > now() - interval '2 hours';

create function search.find_matchup(id text) returns setof search.matchups
language sql stable rows 1 as $$
    select m.*
    from regexp_match(left(id, 200), '^(.+)-([0-9]{1,9})$') as parts
    join search.vods as v on v.id = parts[1]
    join search.matchups as m on (m.vod_ref, m.slot) = (v.ref, parts[2]::integer)
$$;

create function search.describe_streamer(s search.streamers) returns setof public.streamer
language sql stable rows 1 as $$
    select
        s.id, s.login, s.display_name, s.avatar_url, bool_or(search.is_live(v.live, v.published_at)),
        count(*)::integer, sum(v.matchups)::integer, search.iso(max(v.latest_at)),
        (select id from search.vods where streamer_id = s.id order by latest_at desc limit 1)
    from search.vods as v where v.streamer_id = s.id
$$;

create function search.vod_cursor(v search.vods) returns text
language sql stable
return lpad(greatest(date_part('epoch', v.latest_at), 0)::bigint::text, 12, '0') || '-' || v.id;

create function search.describe_vod(v search.vods) returns setof public.vod
language sql stable rows 1 as $$
    select
        v.id, v.platform, v.url, v.title, search.iso(v.started_at), v.duration,
        search.iso(v.expires_at), search.iso(v.checked_at), v.confirmed, search.is_live(v.live, v.published_at), v.matchups,
        to_jsonb(array(select m.time_ms / 1000 from search.matchups as m where m.vod_ref = v.ref order by 1)),
        s.id, s.login, s.display_name, s.avatar_url, search.vod_cursor(v)
    from (values (v.streamer_id)) as owner (id) left join search.streamers as s using (id)
$$;

create function public.site_totals() returns jsonb
language sql stable security definer set search_path = '' as $$
    select jsonb_build_object(
        'matchups', coalesce(sum(matchups), 0),
        'names', (select names from search.totals),
        'vods', count(*),
        'streamers', count(distinct streamer_id),
        'published_at', search.iso(max(published_at))
    )
    from search.vods where matchups > 0
$$;

-- The newest n matchups lie in the n videos whose last matchups are newest.
create function public.latest_matchups(page_size integer default 12) returns setof public.matchup
language sql stable security definer set search_path = '' set jit = off as $$
    select described.*
    from (
        select m.vod_ref, m.slot, coalesce(search.played_at(v.started_at, m.time_ms), v.latest_at) as played_at
        from (
            select * from search.vods where matchups > 0 order by latest_at desc limit search.clamp(page_size, 100)
        ) as v,
            lateral (select * from search.matchups where vod_ref = v.ref and name_ref is not null offset 0) as m
        order by played_at desc, m.vod_ref desc, m.slot desc
        limit search.clamp(page_size, 100)
    ) as newest, search.describe(newest.vod_ref, newest.slot) as described
    order by newest.played_at desc, newest.vod_ref desc, newest.slot desc
$$;

-- In order of id: `after` is the last id of the previous page.
create function public.list_streamers(
    live_only boolean default false, page_size integer default 500, after text default ''
) returns setof public.streamer
language sql stable security definer set search_path = '' set jit = off as $$
    select described.*
    from (
        select s from search.streamers as s
        where s.id > coalesce(after, '') and (live_only is not true or s.id in (
            select streamer_id from search.vods where search.is_live(live, published_at)
        ))
        order by s.id
        limit search.clamp(page_size, 500)
    ) as page, search.describe_streamer(page.s) as described
    order by (page.s).id
$$;

create function public.get_streamer(streamer text default null) returns setof public.streamer
language sql stable security definer set search_path = '' as $$
    select described.*
    from search.streamers as s, search.describe_streamer(s) as described
    where s.id = (select search.find_streamer(streamer))
$$;

create function public.streamer_vods(
    streamer text default null, page_size integer default 20, after text default null
) returns setof public.vod
language sql stable security definer set search_path = '' set jit = off as $$
    select described.*
    from (
        select v from search.vods as v
        where v.streamer_id = (select search.find_streamer(streamer))
            and (coalesce(after, '') = '' or search.vod_cursor(v) collate "C" < after)
        order by search.vod_cursor(v) collate "C" desc
        limit search.clamp(page_size, 100)
    ) as page, search.describe_vod(page.v) as described
    order by described.cursor collate "C" desc
$$;

create function public.get_vod(id text default null) returns setof public.vod
language sql stable security definer set search_path = '' as $$
    select described.* from search.vods as v, search.describe_vod(v) as described where v.id = get_vod.id
$$;

-- In order of time, nameless ones included. `after` is the last cursor of the previous page.
create function public.vod_matchups(id text default null, page_size integer default 1000, after text default null)
returns setof public.matchup
language sql stable security definer set search_path = '' set jit = off as $$
    select described.*
    from (
        select m.vod_ref, m.slot, place.cursor
        from search.matchups as m,
            lateral (select (lpad(m.time_ms::text, 10, '0') || '-' || m.slot) collate "C") as place (cursor)
        where m.vod_ref = (select v.ref from search.vods as v where v.id = vod_matchups.id)
            and place.cursor > coalesce(after, '')
        order by place.cursor
        limit search.clamp(page_size, 1000)
    ) as page, search.describe(page.vod_ref, page.slot, null, page.cursor) as described
    order by page.cursor
$$;

create function public.get_matchup(id text default null) returns setof public.matchup
language sql stable security definer set search_path = '' as $$
    select described.* from search.find_matchup(id) as m, search.describe(m.vod_ref, m.slot) as described
$$;

create function public.get_player(name text default null)
returns table (name text, matchups integer, streamers integer, latest_rank text, first_at text, latest_at text)
language sql stable security definer set search_path = '' as $$
    select
        n.name, count(*)::integer, count(distinct v.streamer_id)::integer,
        (array_agg(m.rank::text order by played_at desc nulls last) filter (where m.rank is not null))[1],
        search.iso(min(played_at)), search.iso(max(played_at))
    from search.names as n
    join search.matchups as m on m.name_ref = n.ref
    join search.vods as v on v.ref = m.vod_ref,
        search.played_at(v.started_at, m.time_ms) as played_at
    where n.key = search.name_key(get_player.name) and n.name = get_player.name
    group by n.name
$$;

create function public.matchup_crops(ids text default null) returns table (id text, jpeg text)
language plpgsql stable security definer set search_path = '' as $$
begin
    if cardinality(string_to_array(ids, ',')) > 100 then
        perform search.refuse('Ask for at most 100 crops at a time.');
    end if;
    return query
    select wanted.id, translate(encode(c.jpeg, 'base64'), e'\n', '')
    from (select distinct unnest(string_to_array(ids, ','))) as wanted (id),
        search.find_matchup(wanted.id) as m
    join search.crops as c using (vod_ref, slot)
    order by wanted.id;
end $$;
