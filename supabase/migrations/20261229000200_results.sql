-- The day of each fight, who won it, and when it was indexed.

alter table search.matchups
    add column decided_ms integer check (decided_ms >= 0),
    add column day smallint,
    add column wins smallint,
    add column ghost_won boolean,
    add column indexed_at timestamptz;  -- under its present name; null for what was there before this column

drop index search.matchups_key_start_vod_ref_rank_name_ref_idx;
-- Lets a short prefix be filtered without visiting a row. Partial, so that no other query is tempted to scan it.
create index on search.matchups (key_start, vod_ref, rank, name_ref, day, ghost_won) where key_start is not null;

alter type public.matchup
    add attribute day integer,
    add attribute wins integer,
    add attribute winner text,
    add attribute decided double precision,
    add attribute result_url text,
    add attribute indexed_at text;

create function search.winner(ghost_won boolean) returns text
language sql immutable parallel safe
return case when ghost_won then 'ghost' when not ghost_won then 'streamer' end;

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
        indexed_at
    )
    select
        vod, m.slot, m.time * 1000,
        (select ref from search.names where key = search.name_key(m.name) and name = m.name),
        m.state, m.rank, m.confidence, search.key_start(m.name), m.day, m.wins, m.winner = 'ghost', m.decided * 1000,
        now()
    from jsonb_to_recordset(wanted) as m (
        slot integer, time double precision, name text, state search.name_state, rank search.rank, confidence real,
        day smallint, wins smallint, winner text, decided double precision
    )
    on conflict (vod_ref, slot) do update
    set (time_ms, name_ref, state, rank, confidence, key_start, day, wins, ghost_won, decided_ms, indexed_at) = (
        excluded.time_ms, excluded.name_ref, excluded.state, excluded.rank, excluded.confidence, excluded.key_start,
        excluded.day, excluded.wins, excluded.ghost_won, excluded.decided_ms,
        case when old.name_ref is distinct from excluded.name_ref then now() else old.indexed_at end
    )
    where (old.time_ms, old.name_ref, old.state, old.rank, old.confidence, old.day, old.wins, old.ghost_won, old.decided_ms)
        is distinct from (
            excluded.time_ms, excluded.name_ref, excluded.state, excluded.rank, excluded.confidence,
            excluded.day, excluded.wins, excluded.ghost_won, excluded.decided_ms
        );
    return new_names;
end $$;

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
        search.iso(m.indexed_at)
    from search.matchups as m
    join search.vods as v on v.ref = m.vod_ref
    left join search.streamers as s on s.id = v.streamer_id
    where (m.vod_ref, m.slot) = (vod, in_slot)
    offset 0
$$;

drop function search.shortlist;
create function search.shortlist(
    query text, only_streamer text, only_rank search.rank, since timestamptz, until timestamptz,
    only_won boolean, only_day integer
) returns search.names[]
language plpgsql stable as $$
declare
    few_names constant integer := 100;
    many_matchups constant integer := 2000;
    wanted text collate "C" := search.name_key(query);
    wanted_start text collate "C" := search.key_start(query);
    passing integer[];
begin
    if num_nonnulls(only_streamer, only_rank, since, until, only_won, only_day) = 0 or not exists (
        select from search.names where key > wanted and key < search.past(wanted) order by key offset few_names
    ) then
        return null;
    end if;
    passing := array(
        select m.name_ref
        from search.matchups as m
        where m.key_start >= wanted_start and m.key_start < search.past(wanted_start)
            and (only_rank is null or m.rank = only_rank)
            and (only_won is null or m.ghost_won = only_won) and (only_day is null or m.day = only_day)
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
    day integer default null
) returns setof public.matchup
language plpgsql stable security definer
set search_path = '' set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
declare
    cleaned text := search.clean_query(query);
    room integer := search.clamp(coalesce(page_size, 50), 100);
    only_streamer text;
    only_rank search.rank;
    only_won boolean := nullif(lower(winner), '') = 'ghost';
    only_day integer := day;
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
    if lower(winner) not in ('ghost', 'streamer', '') then
        perform search.refuse('"winner" must be ghost or streamer.');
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
        shortlist := search.shortlist(cleaned, only_streamer, only_rank, since, until, only_won, only_day);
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
                        and (only_won is null or m.ghost_won = only_won) and (only_day is null or m.day = only_day)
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

drop function public.get_player;
create function public.get_player(name text default null)
returns table (
    name text, matchups integer, streamers integer, latest_rank text, first_at text, latest_at text,
    won integer, lost integer, by_day jsonb
)
language sql stable security definer set search_path = '' as $$
    select
        n.name, count(*)::integer, count(distinct v.streamer_id)::integer,
        (array_agg(m.rank::text order by played_at desc nulls last) filter (where m.rank is not null))[1],
        search.iso(min(played_at)), search.iso(max(played_at)),
        count(*) filter (where m.ghost_won)::integer, count(*) filter (where not m.ghost_won)::integer,
        (
            select coalesce(jsonb_agg(record order by record.day), '[]')
            from (
                select d.day, count(*) filter (where d.ghost_won) as won, count(*) filter (where not d.ghost_won) as lost
                from search.matchups as d
                where d.name_ref = n.ref and d.day is not null and d.ghost_won is not null
                group by d.day
            ) as record
        )
    from search.names as n
    join search.matchups as m on m.name_ref = n.ref
    join search.vods as v on v.ref = m.vod_ref,
        search.played_at(v.started_at, m.time_ms) as played_at
    where n.key = search.name_key(get_player.name) and n.name = get_player.name
    group by n.name, n.ref
$$;

-- For this kind, `suggested_name` holds the winner.
alter table search.reports
    drop constraint reports_kind_check,
    add constraint reports_kind_check check (kind in ('wrong_name', 'stale', 'wrong_result'));

create function public.report_wrong_result(id text default null, winner text default null) returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    subject record;
begin
    if (winner in ('ghost', 'streamer')) is not true then
        perform search.refuse('"winner" must be ghost or streamer.');
    end if;
    select v.id as vod_id, m.slot, search.winner(m.ghost_won) as shown into subject
    from search.find_matchup(report_wrong_result.id) as m
    join search.vods as v on v.ref = m.vod_ref;
    if not found then
        perform search.refuse('There is no such matchup.');
    elsif subject.shown = winner then
        perform search.refuse('That is the result already shown.');
    end if;
    return search.take_report('wrong_result', subject.vod_id, subject.slot, winner);
end $$;

revoke all on all functions in schema search from public, anon, authenticated, service_role;
revoke all on function public.search_matchups, public.get_player, public.report_wrong_result from public;
grant execute on function public.search_matchups, public.get_player, public.report_wrong_result
    to anon, authenticated, service_role;

notify pgrst, 'reload schema';
