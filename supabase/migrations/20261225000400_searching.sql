-- Searching by name. The queries are written for one plan, nested index look-ups, which is therefore made only once.
-- Every argument of a public function has a default, or Supabase Lite fails a browser's preflight request for it.

create type public.matchup as (
    id text,
    name text,
    match text,
    state text,
    rank text,
    confidence real,
    "time" double precision,
    url text,
    played_at text,
    has_crop boolean,
    vod_id text,
    platform text,
    title text,
    expires_at text,
    checked_at text,
    confirmed boolean,
    streamer_id text,
    streamer_login text,
    streamer text,
    avatar_url text,
    cursor text
);

create function search.link(platform text, url text, seconds integer) returns text
language sql immutable parallel safe
return split_part(url, '#', 1) || case
    when platform = 'hls' then '#t=' || seconds::text
    else case when strpos(url, '?') > 0 then '&t=' else '?t=' end || case
        when platform = 'youtube' then seconds::text
        else (seconds / 3600)::text || 'h' || (seconds / 60 % 60)::text || 'm' || (seconds % 60)::text
    end || 's'
end;

create function search.describe(vod integer, in_slot integer, match text default null, cursor text default null)
returns setof public.matchup
language sql stable rows 1 as $$
    select
        v.id || '-' || m.slot, (select n.name from search.names as n where n.ref = m.name_ref), match,
        m.state::text, m.rank::text, m.confidence, m.time_ms / 1000::double precision,
        search.link(v.platform, v.url, m.time_ms / 1000), search.iso(search.played_at(v.started_at, m.time_ms)),
        (select true from search.crops as c where (c.vod_ref, c.slot) = (m.vod_ref, m.slot)) is not null,
        v.id, v.platform, v.title, search.iso(v.expires_at), search.iso(v.checked_at), v.confirmed,
        s.id, s.login, s.display_name, s.avatar_url, cursor
    from search.matchups as m
    join search.vods as v on v.ref = m.vod_ref
    left join search.streamers as s on s.id = v.streamer_id
    where (m.vod_ref, m.slot) = (vod, in_slot)
    offset 0
$$;

-- By id, else by login. A login can pass to another account: the one that streamed last holds it.
create function search.find_streamer(streamer text) returns text
language sql stable
return coalesce(
    (select s.id from search.streamers as s where s.id = streamer),
    (
        select s.id from search.streamers as s
        where lower(s.login) = lower(ltrim(btrim(streamer), '@'))
        order by (select max(v.latest_at) from search.vods as v where v.streamer_id = s.id) desc, s.id
        limit 1
    )
);

-- Where a row stands in a search. Nothing in it depends on other rows, so publishing never shifts a page.
create type search.place as (
    step integer, kind search.match_kind, score integer, name text collate "C", age bigint, vod text collate "C",
    slot integer
);

create function search.to_cursor(place search.place) returns text
language sql stable
return encode(convert_to(place::text, 'utf8'), 'hex');

create function search.from_cursor(cursor text) returns search.place
language plpgsql stable as $$
begin
    return convert_from(decode(cursor, 'hex'), 'utf8')::search.place;
exception when data_exception then
    perform search.refuse('"after" must be the cursor of a row from the previous page.');
end $$;

-- A short prefix has thousands of names, and under a strict filter a search would visit them all without filling its
-- page. This lists those that may pass. It is null where a list would not pay: the names are few, or so many
-- matchups pass that a page soon fills.
create function search.shortlist(
    query text, only_streamer text, only_rank search.rank, since timestamptz, until timestamptz
) returns search.names[]
language plpgsql stable as $$
declare
    few_names constant integer := 100;
    many_matchups constant integer := 2000;
    wanted text collate "C" := search.name_key(query);
    wanted_start text collate "C" := search.key_start(query);
    passing integer[];
begin
    if num_nonnulls(only_streamer, only_rank, since, until) = 0 or not exists (
        select from search.names where key > wanted and key < search.past(wanted) order by key offset few_names
    ) then
        return null;
    end if;
    passing := array(
        select m.name_ref
        from search.matchups as m
        where m.key_start >= wanted_start and m.key_start < search.past(wanted_start)
            and (only_rank is null or m.rank = only_rank)
            and (num_nonnulls(only_streamer, since, until) = 0 or m.vod_ref in (
                select v.ref
                from (
                    select * from search.vods where streamer_id = only_streamer
                    union all
                    select * from search.vods where only_streamer is null
                ) as v
                where v.latest_at >= coalesce(since, '-infinity') and (until is null or v.started_at < until)
            ))
        limit many_matchups
    );
    if cardinality(passing) = many_matchups then
        return null;
    end if;
    return array(select n from search.names as n where n.ref = any(passing));
end $$;

create function public.search_matchups(
    query text default null,
    streamer text default null,
    rank text default null,
    since timestamptz default null,
    until timestamptz default null,
    loosest text default 'near',
    page_size integer default 50,
    after text default null
) returns setof public.matchup
language plpgsql stable security definer
set search_path = '' set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
declare
    cleaned text := search.clean_query(query);
    room integer := search.clamp(coalesce(page_size, 50), 100);
    only_streamer text;
    only_rank search.rank;
    loosest_kind search.match_kind;
    start search.place := (0, 'exact', 0, '', 0, '', 0);
    shortlist search.names[];
    step integer;
    taken integer;
begin
    if lower(rank) <> all(enum_range(only_rank)::text[] || '{""}') then
        perform search.refuse('"rank" must be bronze, silver, gold, diamond or legend.');
    end if;
    if loosest <> all(enum_range(loosest_kind)::text[]) then
        perform search.refuse('"loosest" must be exact, case, lookalike, covered, prefix or near.');
    end if;
    only_rank := nullif(lower(rank), '');
    loosest_kind := coalesce(loosest, 'near');
    if after <> '' then
        start := search.from_cursor(after);
    end if;
    if streamer <> '' then
        only_streamer := search.find_streamer(streamer);
        if only_streamer is null then
            return;
        end if;
    end if;

    if loosest_kind >= 'prefix' then
        shortlist := search.shortlist(cleaned, only_streamer, only_rank, since, until);
    end if;

    foreach step in array search.steps(cleaned, loosest_kind) loop
        continue when step < start.step;
        return query
        select described.*
        from (
            select m.vod_ref, m.slot, n.kind, p.place
            from (
                    -- Sorted first, so that matchups are read only for the names that reach the page.
                    select n.ref, n.kind, n.score, n.name collate "C" as name, n.partial
                    from search.names_at(step, cleaned, shortlist) as n
                    where n.kind <= loosest_kind
                        and (step, n.kind, n.score, n.name collate "C")
                            >= (start.step, start.kind, start.score, start.name)
                    order by 2, 3, 4
                ) as n,
                lateral (
                    select * from search.matchups as m
                    where m.name_ref = n.ref
                        and (n.partial is null or n.partial = (m.state = 'partial'))
                        and (only_rank is null or m.rank = only_rank)
                    offset 0
                ) as m,
                lateral (
                    select v.id, search.played_at(v.started_at, m.time_ms) as played_at
                    from search.vods as v
                    where v.ref = m.vod_ref and (only_streamer is null or v.streamer_id = only_streamer)
                    offset 0
                ) as v,
                lateral (
                    select (
                        step, n.kind, n.score, n.name, coalesce(-date_part('epoch', v.played_at), 0), v.id, m.slot
                    )::search.place
                ) as p (place)
            where p.place > start
                and (since is null or v.played_at >= since) and (until is null or v.played_at < until)
            order by n.kind, n.score, n.name, p.place
            limit room
        ) as page,
            search.describe(page.vod_ref, page.slot, page.kind::text, search.to_cursor(page.place)) as described
        order by page.place;
        get diagnostics taken = row_count;
        room := room - taken;
        exit when room = 0;
    end loop;
end $$;

-- The names that `search_matchups` would show, in its order, each once.
create function public.suggest_names(query text default null, page_size integer default 8)
returns table (name text, match text, matchups integer)
language plpgsql stable security definer
set search_path = '' set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
declare
    cleaned text := search.clean_query(query);
    room integer := search.clamp(coalesce(page_size, 8), 20);
    shown text[] := '{}';
    step integer;
    candidate record;
begin
    foreach step in array search.steps(cleaned, 'near') loop
        for candidate in
            select * from search.names_at(step, cleaned) as n order by n.kind, n.score, n.name collate "C"
        loop
            select candidate.name, candidate.kind, count(*) into name, match, matchups
            from search.matchups as m
            where m.name_ref = candidate.ref
                and (candidate.partial is null or candidate.partial = (m.state = 'partial'));
            continue when matchups = 0 or name = any(shown);
            return next;
            shown := shown || name;
            if cardinality(shown) = room then
                return;
            end if;
        end loop;
    end loop;
end $$;
