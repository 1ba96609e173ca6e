-- The fights of a player, a streamer, a card or a hero: as a list, as totals, as a sheet and as a feed.

-- A player is up to five names, with commas between, in any capitals.
create function search.spellings_of(player text) returns integer[]
language plpgsql stable as $$
declare
    given text[] := string_to_array(player, ',');
begin
    if cardinality(given) > 5 then
        perform search.refuse('A player can have 5 names at most.');
    end if;
    return array(
        select distinct n.ref
        from unnest(given) as name_given, search.names_at(1, search.clean_query(left(name_given, 64))) as n
        where n.kind <= 'case'
    );
end $$;

-- A name whose end was covered is the start of somebody's longer name, so it is no fight of this player's.
create function search.fights_of(spellings integer[]) returns setof search.matchups
language sql stable as $$
    select * from search.matchups where name_ref = any(spellings) and state <> 'partial'
$$;

create function search.age(moment timestamptz) returns bigint
language sql stable parallel safe
return -date_part('epoch', moment);

-- The newest fights past `start` that pass, from one of three sources. The other two are null.
create function search.newest_among(
    spellings integer[], videos integer[], card text, wanted search.filters, start search.place, room integer
) returns search.place[]
language plpgsql stable as $$
begin
    return array(
        select p.place
        from (
                select * from search.fights_of(spellings)
                union all
                select * from search.matchups where vod_ref = any(videos)
                union all
                select * from search.fights_with(card)
            ) as m,
            lateral (
                select v.id, v.latest_at, search.played_at(v.started_at, m.time_ms) as played_at
                from search.vods as v
                where v.ref = m.vod_ref and (wanted.streamer is null or v.streamer_id = wanted.streamer)
                offset 0
            ) as v,
            lateral (select search.age(coalesce(v.played_at, v.latest_at))) as a (age),
            lateral (select (0, null, 0, '', a.age, v.id, m.slot)::search.place) as p (place)
        where search.passes(m::search.matchups, wanted) and search.is_within(v.played_at, wanted)
            and (a.age, v.id, m.slot) > (start.age, start.vod, start.slot)
        order by a.age, v.id, m.slot
        limit room
    );
end $$;

-- Those that may have a fight past `start` and between the dates.
create function search.videos_within(wanted search.filters, start search.place) returns setof search.vods
language sql stable as $$
    select * from search.vods
    where latest_at >= coalesce(wanted.since, '-infinity') and (wanted.until is null or started_at < wanted.until)
        and search.age(coalesce(started_at, latest_at)) >= start.age
$$;

-- Looks in the newest videos, and in more of them until the page is certain. For a rare card its index costs less.
create function search.newest(wanted search.filters, start search.place, room integer) returns search.place[]
language plpgsql stable as $$
declare
    -- Reading a video's fights costs about as much as fetching this many through the index.
    fights_per_video constant integer := 4;
    cards_fights bigint := (select sum(matchups) from search.records where symbol = wanted.card);
    most_videos integer := 16;
    videos integer[];
    horizon bigint;  -- no other video has a fight younger than this
    page search.place[];
begin
    loop
        if cards_fights < most_videos * fights_per_video then
            return search.newest_among(null, null, wanted.card, wanted, start, room);
        end if;
        select array_agg(ref), search.age(min(latest_at)) into videos, horizon
        from (
            (
                select v.ref, v.latest_at from search.videos_within(wanted, start) as v
                where v.streamer_id = wanted.streamer order by v.latest_at desc limit most_videos
            ) union all (
                select v.ref, v.latest_at from search.videos_within(wanted, start) as v
                where wanted.streamer is null order by v.latest_at desc limit most_videos
            )
        ) as newest_videos;
        page := search.newest_among(null, videos, null, wanted, start, room);
        if coalesce(cardinality(videos), 0) < most_videos or (page[room]).age < horizon then
            return page;
        end if;
        most_videos := most_videos * 4;
    end loop;
end $$;

-- Newest first. A fight in an undated video counts from when that was first published.
create function public.list_matchups(
    player text default null,
    streamer text default null,
    hero text default null,
    card text default null,
    rank text default null,
    winner text default null,
    day integer default null,
    since timestamptz default null,
    until timestamptz default null,
    page_size integer default 50,
    after text default null
) returns setof public.matchup
language plpgsql stable security definer
set search_path = '' set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
declare
    room integer := search.clamp(coalesce(page_size, 50), 500);
    wanted search.filters := search.read_filters(streamer, rank, since, until, winner, day, hero, card);
    start search.place := (0, 'exact', 0, '', -1e18, '', 0);
    page search.place[];
begin
    if after <> '' then
        start := search.from_cursor(after);
    end if;
    if player <> '' then
        page := search.newest_among(search.spellings_of(player), null, null, wanted, start, room);
    elsif not search.is_hopeless(wanted) then
        page := search.newest(wanted, start, room);
    end if;
    return query select * from search.describe_page(page);
end $$;

-- Totals

create function search.favourites(fights search.matchups[], of_kind text, most integer) returns jsonb
language sql stable as $$
    select coalesce(jsonb_agg(favourite order by favourite.matchups desc, favourite.name), '[]')
    from (
        select
            s.id, s.name, s.size, count(*) as matchups,
            count(*) filter (where m.ghost_won) as won, count(*) filter (where not m.ghost_won) as lost
        from unnest(fights) as m,
            lateral (select distinct unnest(string_to_array(concat(m.hero, m.cards), null))) as held (symbol)
        join search.symbols as s on s.symbol = held.symbol and s.kind = of_kind
        group by s.symbol
        order by matchups desc, s.name
        limit most
    ) as favourite
$$;

drop function public.get_player;
-- The `name` that it returns is the commonest spelling.
create function public.get_player(name text default null)
returns table (
    name text, matchups integer, streamers integer, latest_rank text, first_at text, latest_at text,
    won integer, lost integer, by_day jsonb, heroes jsonb, cards jsonb
)
language sql stable security definer set search_path = '' set enable_seqscan = off set jit = off as $$
    with fights as (
        select m::search.matchups as fight, m.*, n.name, v.streamer_id, search.played_at(v.started_at, m.time_ms) as played_at
        from search.spellings_of(get_player.name) as spellings, search.fights_of(spellings) as m
        join search.names as n on n.ref = m.name_ref
        join search.vods as v on v.ref = m.vod_ref
    )
    select
        mode() within group (order by f.name), count(*)::integer, count(distinct f.streamer_id)::integer,
        (array_agg(f.rank::text order by f.played_at desc nulls last) filter (where f.rank is not null))[1],
        search.iso(min(f.played_at)), search.iso(max(f.played_at)),
        count(*) filter (where f.ghost_won)::integer, count(*) filter (where not f.ghost_won)::integer,
        (
            select coalesce(jsonb_agg(record order by record.day), '[]')
            from (
                select day, count(*) filter (where ghost_won) as won, count(*) filter (where not ghost_won) as lost
                from fights where day is not null and ghost_won is not null group by day
            ) as record
        ),
        search.favourites(array_agg(f.fight), 'hero', 20), search.favourites(array_agg(f.fight), 'card', 12)
    from fights as f
    having count(*) > 0
$$;

-- Of the ghosts that had a card, or were of a hero. A hero's `id` is its name, and it has no `size`.
create type public.ghost_record as (
    id text, name text, size integer, matchups integer, won integer, lost integer, by_day jsonb
);

create function search.describe_record(of_symbol text) returns setof public.ghost_record
language sql stable rows 1 as $$
    select
        s.id, s.name, s.size::integer, sum(r.matchups)::integer, sum(r.won)::integer, sum(r.lost)::integer,
        coalesce(
            jsonb_agg(jsonb_build_object('day', r.day, 'won', r.won, 'lost', r.lost) order by r.day)
                filter (where r.day > 0 and r.won + r.lost > 0),
            '[]'
        )
    from search.symbols as s join search.records as r using (symbol)
    where s.symbol = of_symbol and r.matchups > 0
    group by s.symbol
$$;

create function public.get_card(card text default null) returns setof public.ghost_record
language sql stable security definer set search_path = '' as $$
    select * from search.describe_record((select search.find_symbol('card', card)))
$$;

create function public.get_hero(hero text default null) returns setof public.ghost_record
language sql stable security definer set search_path = '' as $$
    select * from search.describe_record((select search.find_symbol('hero', hero)))
$$;

-- One object, because Supabase would cut a list of rows at 1,000. The most played come first.
create function public.list_cards() returns jsonb
language sql stable security definer set search_path = '' as $$
    select jsonb_build_object(
        'cards', coalesce(jsonb_agg(entry order by matchups desc, name) filter (where kind = 'card'), '[]'),
        'heroes', coalesce(jsonb_agg(entry order by matchups desc, name) filter (where kind = 'hero'), '[]')
    )
    from search.symbols
    join (
        select symbol, sum(matchups) as matchups, sum(won) as won, sum(lost) as lost from search.records group by symbol
    ) as totals using (symbol),
        jsonb_build_object('id', id, 'name', name, 'size', size, 'matchups', matchups, 'won', won, 'lost', lost) as entry
    where matchups > 0
$$;

-- Sheets. They are written here so that our server and a static copy of the site give the same file.

-- An apostrophe keeps a spreadsheet from running text as a formula, or reading it as a number, a date or a truth.
create function search.cell(value text) returns text
language sql immutable parallel safe
return coalesce('"' || case
    when search.visible(value) ~* (
        '^[\t\r\n]|^\s*[=+@-]|^[\s$(.]*[0-9][0-9\s.,:/e%)+-]*([ap]m)?$|^\s*(true|false)\s*$'
        '|^[0-9\s.-]*(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?'
        '|(nov|dec)(ember)?)[0-9\s.-]*$'
    ) and value !~* '^(?!true$|false$)[a-z]+$' then ''''
    else ''
end || replace(value, '"', '""') || '"', '');

create function search.card_names(board json) returns text
language sql immutable parallel safe
return (select string_agg(coalesce(card ->> 'name', '?'), ', ') from json_array_elements(board) as card);

-- A page of `list_matchups` as `csv`, and the `after` of the next page, which is null on the last.
-- `site` is the address to which `?matchup=` is added for a fight's page.
create function public.matchups_csv(
    site text default '',
    player text default null,
    streamer text default null,
    hero text default null,
    card text default null,
    rank text default null,
    winner text default null,
    day integer default null,
    since timestamptz default null,
    until timestamptz default null,
    after text default null
) returns jsonb
language sql stable security definer set search_path = '' set jit = off as $$
    select jsonb_build_object(
        'csv', concat(
            -- Without the byte order mark, Excel reads the file in the machine's own code page.
            case when coalesce(after, '') = '' then
                e'\ufeffplayed_at,name,state,rank,day,wins,winner,hero,board,streamer,streamer_hero,streamer_board,'
                'title,url,result_url,page\r\n'
            end,
            string_agg(array_to_string(array[
                replace(left(m.played_at, 19), 'T', ' '), search.cell(m.name), m.state, m.rank, m.day::text,
                m.wins::text, m.winner, search.cell(m.hero), search.cell(search.card_names(m.board)),
                search.cell(m.streamer), search.cell(m.streamer_hero), search.cell(search.card_names(m.streamer_board)),
                search.cell(m.title), search.cell(m.url), search.cell(m.result_url),
                search.cell(left(site, 300) || '?matchup=' || m.id)
            ], ',', '') || e'\r\n', '' order by m.ordinality)
        ),
        'after', max(m.cursor) filter (where m.ordinality = 500)
    )
    from public.list_matchups(player, streamer, hero, card, rank, winner, day, since, until, 500, after)
        with ordinality as m
$$;

-- Feeds

-- The fights that may be the player's, the last indexed first. A look-alike counts only where the reading is
-- doubtful, as in the lake's `is_doubtful`.
create function public.player_news(name text default null, page_size integer default 50) returns setof public.matchup
language sql stable security definer set search_path = '' set enable_seqscan = off set jit = off as $$
    select described.*
    from (
        select m.vod_ref, m.slot, n.kind, row_number() over (
            order by coalesce(m.indexed_at, played_at) desc nulls last, played_at desc nulls last, m.vod_ref, m.slot
        ) as number
        from search.clean_query(name) as cleaned,
            unnest(search.steps(cleaned, 'covered')) as step,
            search.names_at(step, cleaned) as n,
            lateral (select * from search.matchups where name_ref = n.ref offset 0) as m,
            lateral (select search.played_at(started_at, m.time_ms) from search.vods where ref = m.vod_ref) as v (played_at)
        where (n.partial is null or n.partial = (m.state = 'partial'))
            and (n.kind <> 'lookalike' or m.state <> 'complete' or m.confidence < 0.9::real)
        order by number
        limit search.clamp(page_size, 100)
    ) as page, search.describe(page.vod_ref, page.slot, page.kind::text) as described
    order by page.number
$$;

revoke all on all functions in schema search from public, anon, authenticated, service_role;
revoke all on function public.list_matchups, public.get_player, public.get_card, public.get_hero, public.list_cards,
    public.matchups_csv, public.player_news from public;
grant execute on function public.list_matchups, public.get_player, public.get_card, public.get_hero, public.list_cards,
    public.matchups_csv, public.player_news to anon, authenticated, service_role;

notify pgrst, 'reload schema';
