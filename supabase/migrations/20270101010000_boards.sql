-- The boards and heroes of each fight.
--
-- An array costs 21 bytes before its first element, which is as much as a whole board takes here. Each card and hero
-- is given one character, its symbol. A row of cards is a string of symbols, with `?` for a card that is not known,
-- and beside it one byte a card for its place: 16 * slot + size.

create table search.symbols (
    ref smallint generated always as identity,
    symbol text collate "C" primary key generated always as (chr(255 + ref)) stored,
    kind text not null check (kind in ('card', 'hero')),
    id text collate "C" not null,
    name text not null,
    size smallint,
    named_at timestamptz,  -- when the video began from which the name was taken
    unique (kind, id)
);
create index on search.symbols (kind, lower(name));

-- How the ghosts with a card or hero did. Counting them for every visit would read all their fights.
create table search.records (
    symbol text collate "C" references search.symbols,
    day smallint,  -- 0 where it is not known
    matchups integer not null,
    won integer not null,
    lost integer not null,
    primary key (symbol, day)
) with (fillfactor = 50);

alter table search.symbols enable row level security;
alter table search.records enable row level security;

alter table search.matchups
    add column hero text collate "C",
    add column cards text collate "C",
    add column places bytea,
    add column streamer_hero text collate "C",
    add column streamer_cards text collate "C",
    add column streamer_places bytea;

create index on search.matchups using gin (string_to_array(cards, null)) with (gin_pending_list_limit = 256)
    where cards is not null;

drop index search.matchups_key_start_vod_ref_rank_name_ref_day_ghost_won_idx;
-- Lets a short prefix be filtered without visiting a row. Partial, so that no other query is tempted to scan it.
create index matchups_by_key_start on search.matchups (key_start, vod_ref)
    include (name_ref, rank, day, ghost_won, hero) where key_start is not null;

-- A pipeline that was upgraded first has sent boards that found no place, so every video is compared again.
update search.vods set digest = null where true;

-- Publishing

create function search.symbol_of(of_kind text, of_id text) returns table (symbol text)
language sql stable as $$
    select s.symbol from search.symbols as s where s.kind = of_kind and s.id = of_id
$$;

-- A card that the game has renamed takes its name from the latest video.
create function search.store_symbols(vods jsonb) returns void
language sql as $$
    with seen as (
        select piece.kind, piece.id, piece.name, max(piece.size) as size, max(v.started_at) as named_at
        from jsonb_to_recordset(vods) as v (started_at timestamptz, matchups jsonb),
            jsonb_to_recordset(v.matchups) as m (board jsonb, streamer_board jsonb, hero text, streamer_hero text),
            lateral (
                select 'card', card.*
                from unnest(array[m.board, m.streamer_board]) as board,
                    jsonb_to_recordset(board) as card (id text, name text, size smallint)
                union all
                select 'hero', hero, hero, null from unnest(array[m.hero, m.streamer_hero]) as hero
            ) as piece (kind, id, name, size)
        where piece.id is not null
        group by piece.kind, piece.id, piece.name
    ), latest as (
        select distinct on (kind, id) kind, id, coalesce(name, id) as name, size, named_at
        from seen order by kind, id, named_at desc nulls last
    ), renamed as (
        update search.symbols as old set (name, size, named_at) = (latest.name, latest.size, latest.named_at)
        from latest
        where (old.kind, old.id) = (latest.kind, latest.id) and old.name <> latest.name
            and (latest.named_at < old.named_at) is not true
    )
    -- Only the new ones, since a conflict would use up a `ref` too.
    insert into search.symbols (kind, id, name, size, named_at)
    select * from latest where (select * from search.symbol_of(latest.kind, latest.id)) is null
$$;

-- Both are null for a board that was not read.
create function search.pack_board(board jsonb) returns table (cards text, places bytea)
language sql stable as $$
    select
        coalesce(string_agg(symbol, ''), case when board is not null then '' end),
        decode(string_agg(lpad(to_hex(16 * slot + size), 2, '0'), ''), 'hex')
    from (
        select slot, size, coalesce((select * from search.symbol_of('card', card.id)), '?') as symbol
        from jsonb_to_recordset(board) as card (slot integer, size integer, id text)
        order by slot
    ) as in_order
$$;

-- Adds the fights of these videos to the records, or with `sign` -1 takes them out. A card counts once a fight.
create function search.count_in_records(vods integer[], sign integer) returns void
language sql as $$
    insert into search.records as old
    select
        held.symbol, coalesce(m.day, 0), sign * count(*),
        sign * count(*) filter (where m.ghost_won), sign * count(*) filter (where not m.ghost_won)
    from search.matchups as m,
        lateral (select distinct unnest(string_to_array(concat(m.hero, m.cards), null))) as held (symbol)
    where m.vod_ref = any(vods) and held.symbol <> '?'
    group by 1, 2
    on conflict (symbol, day) do update
    set (matchups, won, lost) = (old.matchups + excluded.matchups, old.won + excluded.won, old.lost + excluded.lost)
$$;

create or replace function search.store_matchups(vod integer, wanted jsonb) returns integer
language plpgsql as $$
declare
    new_names integer;
begin
    insert into search.names (name)
    select distinct m.name
    from jsonb_to_recordset(wanted) as m (name text)
    where m.name <> ''
        and (select ref from search.names where key = search.name_key(m.name) and name = m.name) is null;
    get diagnostics new_names = row_count;

    delete from search.matchups
    where vod_ref = vod and slot not in (select m.slot from jsonb_to_recordset(wanted) as m (slot integer));

    -- A crop would still show a name that has been withdrawn.
    delete from search.crops as c
    using search.matchups as old
    where c.vod_ref = vod and (old.vod_ref, old.slot) = (vod, c.slot) and old.name_ref is not null
        and c.slot in (
            select m.slot from jsonb_to_recordset(wanted) as m (slot integer, name text) where m.name is null
        );

    insert into search.matchups as old (
        vod_ref, slot, time_ms, name_ref, state, rank, confidence, key_start, day, wins, ghost_won, decided_ms,
        hero, cards, places, streamer_hero, streamer_cards, streamer_places, indexed_at
    )
    select
        vod, m.slot, m.time * 1000,
        (select ref from search.names where key = search.name_key(m.name) and name = m.name),
        m.state, m.rank, m.confidence, search.key_start(m.name), m.day, m.wins, m.winner = 'ghost', m.decided * 1000,
        (select * from search.symbol_of('hero', m.hero)), ghosts.cards, ghosts.places,
        (select * from search.symbol_of('hero', m.streamer_hero)), streamers.cards, streamers.places, now()
    from jsonb_to_recordset(wanted) as m (
            slot integer, time double precision, name text, state search.name_state, rank search.rank, confidence real,
            day smallint, wins smallint, winner text, decided double precision,
            hero text, board jsonb, streamer_hero text, streamer_board jsonb
        ),
        search.pack_board(m.board) as ghosts,
        search.pack_board(m.streamer_board) as streamers
    on conflict (vod_ref, slot) do update
    set (
        time_ms, name_ref, state, rank, confidence, key_start, day, wins, ghost_won, decided_ms,
        hero, cards, places, streamer_hero, streamer_cards, streamer_places, indexed_at
    ) = (
        excluded.time_ms, excluded.name_ref, excluded.state, excluded.rank, excluded.confidence, excluded.key_start,
        excluded.day, excluded.wins, excluded.ghost_won, excluded.decided_ms, excluded.hero, excluded.cards,
        excluded.places, excluded.streamer_hero, excluded.streamer_cards, excluded.streamer_places,
        case when old.name_ref is distinct from excluded.name_ref then now() else old.indexed_at end
    )
    where to_jsonb(old) - 'indexed_at' <> to_jsonb(excluded) - 'indexed_at';
    return new_names;
end $$;

-- Sequential scans are off so that the cost follows the batch even when the statistics describe an empty database.
create or replace function public.publish_vods(batch jsonb) returns jsonb
language plpgsql security definer set search_path = '' set enable_seqscan = off set jit = off as $$
declare
    unwrapped jsonb := search.unwrap(batch);
    given jsonb := coalesce(unwrapped -> 'vods', '[]');
    given_ids text[] := array(select v ->> 'id' from jsonb_array_elements(given) as v);
    removed text[] := array(select jsonb_array_elements_text(unwrapped -> 'remove'));
    touched integer[];
    former_names integer[];
    former_streamers text[];
    vod jsonb;
    new_names integer := 0;
    dropped_names integer;
    dropped_vods integer;
begin
    perform search.lock_for_publishing();

    select array_agg(ref), array_agg(streamer_id) into touched, former_streamers
    from search.vods where id = any(removed || given_ids);
    former_names := array(select distinct name_ref from search.matchups where vod_ref = any(touched));
    perform search.count_in_records(touched, -1);

    perform search.store_streamers(given);
    perform search.store_symbols(given);
    for vod in select jsonb_array_elements(given) loop
        if vod ->> 'id' = any(removed) then
            perform search.refuse(format('The batch both publishes and removes %s.', vod ->> 'id'));
        end if;
        new_names := new_names + search.store_matchups(search.store_vod(vod), vod -> 'matchups');
    end loop;
    perform search.count_in_records(array(select ref from search.vods where id = any(given_ids)), 1);

    delete from search.matchups where vod_ref = any(array(select ref from search.vods where id = any(removed)));
    delete from search.vods where id = any(removed);
    get diagnostics dropped_vods = row_count;

    delete from search.names as n
    where ref = any(former_names) and (select true from search.matchups where name_ref = n.ref limit 1) is null;
    get diagnostics dropped_names = row_count;
    delete from search.streamers as s
    where id = any(former_streamers) and (select true from search.vods where streamer_id = s.id limit 1) is null;

    update search.totals set names = names + new_names - dropped_names where new_names <> dropped_names;
    return jsonb_build_object('published', jsonb_array_length(given), 'removed', dropped_vods);
end $$;

-- A matchup's row

alter type public.matchup
    add attribute hero text,
    add attribute board json,
    add attribute streamer_hero text,
    add attribute streamer_board json;

create function search.unpack_board(cards text, places bytea) returns table (board json)
language sql stable as $$
    select coalesce(array_to_json(array_agg(card)), case when cards is not null then '[]'::json end)
    from (
        select place / 16 as slot, place % 16 as size, known.id, known.name
        from (
            select symbol, get_byte(places, number::integer - 1) as place
            from unnest(string_to_array(cards, null)) with ordinality as listed (symbol, number)
        ) as packed
        left join lateral (select * from search.symbols as s where s.symbol = packed.symbol offset 0) as known on true
    ) as card
$$;

create or replace function search.describe(vod integer, in_slot integer, match text default null, cursor text default null)
returns setof public.matchup
language sql stable rows 1 as $$
    select
        v.id || '-' || m.slot, (select n.name from search.names as n where n.ref = m.name_ref), match,
        m.state::text, m.rank::text, m.confidence, m.time_ms / 1000::double precision,
        search.link(v.platform, v.url, m.time_ms / 1000), search.iso(search.played_at(v.started_at, m.time_ms)),
        (select true from search.crops as c where (c.vod_ref, c.slot) = (m.vod_ref, m.slot)) is not null,
        v.id, v.platform, v.title, search.iso(v.expires_at), search.iso(v.checked_at), v.confirmed,
        s.id, s.login, s.display_name, s.avatar_url, cursor,
        m.day::integer, m.wins::integer, search.winner(m.ghost_won), m.decided_ms / 1000::double precision,
        -- A little early, for the last blows.
        search.link(v.platform, v.url, (m.decided_ms - least(m.decided_ms - m.time_ms, 5000)) / 1000),
        search.iso(m.indexed_at),
        (select h.name from search.symbols as h where h.symbol = m.hero),
        (select * from search.unpack_board(m.cards, m.places)),
        (select h.name from search.symbols as h where h.symbol = m.streamer_hero),
        (select * from search.unpack_board(m.streamer_cards, m.streamer_places))
    from search.matchups as m
    join search.vods as v on v.ref = m.vod_ref
    left join search.streamers as s on s.id = v.streamer_id
    where (m.vod_ref, m.slot) = (vod, in_slot)
    offset 0
$$;

create function search.describe_page(page search.place[]) returns setof public.matchup
language sql stable as $$
    select described.*
    from generate_subscripts(page, 1) as number,
        lateral (select page[number] offset 0) as p (place),
        lateral (select v.ref from search.vods as v where v.id = (place).vod offset 0) as v,
        search.describe(v.ref, (place).slot, (place).kind::text, search.to_cursor(place)) as described
    order by number
$$;

-- Filters

-- A null field lets everything pass.
create type search.filters as (
    streamer text, since timestamptz, until timestamptz,
    rank search.rank, ghost_won boolean, day integer, hero text collate "C", card text collate "C"
);

-- By id, else by name in any capitals.
create function search.find_symbol(of_kind text, given text) returns text
language plpgsql stable as $$
begin
    return coalesce(
        (select * from search.symbol_of(of_kind, given)),
        (select max(symbol) from search.symbols where kind = of_kind and lower(name) = lower(btrim(given)))
    );
end $$;

-- A streamer, hero or card that is not here becomes a value that nothing has.
create function search.read_filters(
    streamer text, rank text, since timestamptz, until timestamptz, winner text, day integer, hero text, card text
) returns search.filters
language plpgsql stable as $$
declare
    nothing constant text := '!';
    wanted search.filters := (null, since, until, null, nullif(lower(winner), '') = 'ghost', day, null, null);
begin
    if lower(rank) <> all(enum_range(wanted.rank)::text[] || '{""}') then
        perform search.refuse('"rank" must be bronze, silver, gold, diamond or legend.');
    end if;
    if lower(winner) not in ('ghost', 'streamer', '') then
        perform search.refuse('"winner" must be ghost or streamer.');
    end if;
    wanted.rank := nullif(lower(rank), '');
    if streamer <> '' then
        wanted.streamer := coalesce(search.find_streamer(streamer), nothing);
    end if;
    if hero <> '' then
        wanted.hero := coalesce(search.find_symbol('hero', hero), nothing);
    end if;
    if card <> '' then
        wanted.card := coalesce(search.find_symbol('card', card), nothing);
    end if;
    return wanted;
end $$;

create function search.is_hopeless(wanted search.filters) returns boolean
language sql immutable parallel safe
return '!' in (wanted.streamer, wanted.hero, wanted.card) is true;

-- The filters that `matchups_by_key_start` can answer alone. Postgres inlines it, and reads only these columns.
create function search.passes_in_index(m search.matchups, wanted search.filters) returns boolean
language sql immutable parallel safe
return (wanted.hero is null or m.hero = wanted.hero) and (wanted.rank is null or m.rank = wanted.rank)
    and (wanted.day is null or m.day = wanted.day) and (wanted.ghost_won is null or m.ghost_won = wanted.ghost_won);

-- The filters that need no look at the video.
create function search.passes(m search.matchups, wanted search.filters) returns boolean
language sql immutable parallel safe
return (wanted.card is null or strpos(m.cards, wanted.card) > 0) and search.passes_in_index(m, wanted);

create function search.fights_with(card text) returns setof search.matchups
language sql stable as $$
    select * from search.matchups
    where card is not null and cards is not null and string_to_array(cards, null) @> array[card]
$$;

create function search.is_within(played_at timestamptz, wanted search.filters) returns boolean
language sql immutable parallel safe
return (wanted.since is null or played_at >= wanted.since) and (wanted.until is null or played_at < wanted.until);

-- Searching by name

drop function search.shortlist;
-- A short prefix has thousands of names, and under a strict filter a search would visit them all without filling its
-- page. This lists those that may pass. It is null where a list would not pay: the names are few, or so many
-- matchups pass that a page soon fills.
create function search.shortlist(query text, wanted search.filters) returns search.names[]
language plpgsql stable as $$
declare
    few_names constant integer := 100;
    many_matchups constant integer := 2000;
    query_key text collate "C" := search.name_key(query);
    query_start text collate "C" := search.key_start(query);
    passing integer[];
begin
    if wanted is null or not exists (
        select from search.names where key > query_key and key < search.past(query_key) order by key offset few_names
    ) then
        return null;
    end if;
    passing := array(
        select m.name_ref
        from (
            select m.key_start, m.vod_ref, m.name_ref from search.matchups as m
            where wanted.card is null and search.passes_in_index(m, wanted)
            union all
            select m.key_start, m.vod_ref, m.name_ref from search.fights_with(wanted.card) as m
            where search.passes_in_index(m, wanted)
        ) as m
        where m.key_start >= query_start and m.key_start < search.past(query_start)
            and (num_nonnulls(wanted.streamer, wanted.since, wanted.until) = 0 or m.vod_ref in (
                select v.ref
                from (
                    select * from search.vods where streamer_id = wanted.streamer
                    union all
                    select * from search.vods where wanted.streamer is null
                ) as v
                where v.latest_at >= coalesce(wanted.since, '-infinity')
                    and (wanted.until is null or v.started_at < wanted.until)
            ))
        limit many_matchups
    );
    if cardinality(passing) = many_matchups then
        return null;
    end if;
    return array(select n from search.names as n where n.ref = any(passing));
end $$;

drop function public.search_matchups;
create function public.search_matchups(
    query text default null,
    streamer text default null,
    rank text default null,
    since timestamptz default null,
    until timestamptz default null,
    loosest text default 'near',
    page_size integer default 50,
    after text default null,
    winner text default null,
    day integer default null,
    hero text default null,
    card text default null
) returns setof public.matchup
language plpgsql stable security definer
set search_path = '' set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
declare
    cleaned text := search.clean_query(query);
    room integer := search.clamp(coalesce(page_size, 50), 100);
    wanted search.filters := search.read_filters(streamer, rank, since, until, winner, day, hero, card);
    loosest_kind search.match_kind;
    start search.place := (0, 'exact', 0, '', 0, '', 0);
    shortlist search.names[];
    step integer;
    page search.place[] := '{}';
begin
    if loosest <> all(enum_range(loosest_kind)::text[]) then
        perform search.refuse('"loosest" must be exact, case, lookalike, covered, prefix or near.');
    end if;
    loosest_kind := coalesce(loosest, 'near');
    if after <> '' then
        start := search.from_cursor(after);
    end if;
    if search.is_hopeless(wanted) then
        return;
    end if;
    if loosest_kind >= 'prefix' then
        shortlist := search.shortlist(cleaned, wanted);
    end if;

    foreach step in array search.steps(cleaned, loosest_kind) loop
        continue when step < start.step;
        page := page || array(
            select p.place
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
                        and (n.partial is null or n.partial = (m.state = 'partial')) and search.passes(m, wanted)
                    offset 0
                ) as m,
                lateral (
                    select v.id, search.played_at(v.started_at, m.time_ms) as played_at
                    from search.vods as v
                    where v.ref = m.vod_ref and (wanted.streamer is null or v.streamer_id = wanted.streamer)
                    offset 0
                ) as v,
                lateral (
                    select (
                        step, n.kind, n.score, n.name, coalesce(-date_part('epoch', v.played_at), 0), v.id, m.slot
                    )::search.place
                ) as p (place)
            where p.place > start and search.is_within(v.played_at, wanted)
            order by n.kind, n.score, n.name, p.place
            limit room - cardinality(page)
        );
        exit when cardinality(page) = room;
    end loop;
    return query select * from search.describe_page(page);
end $$;

revoke all on all tables in schema search from public, anon, authenticated, service_role;
revoke all on all sequences in schema search from public, anon, authenticated, service_role;
revoke all on all functions in schema search from public, anon, authenticated, service_role;
revoke all on function public.search_matchups from public;
grant execute on function public.search_matchups to anon, authenticated, service_role;

notify pgrst, 'reload schema';
