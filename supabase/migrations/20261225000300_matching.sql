-- Which names answer a query. The work is cut into steps, best first, so that a caller can stop at a full page:
--       1  the same key: exact, case, lookalike
--       2  covered
--   100+n  prefixes of names n letters long
--    1000  near
-- and then two guesses at once, which say less than a near spelling does:
--    1001  covered, with under half of the query visible or through look-alikes
--  1100+n  prefixes through look-alikes

create type search.match_kind as enum ('exact', 'case', 'lookalike', 'covered', 'prefix', 'near');

create function search.clean_query(query text) returns text
language plpgsql immutable as $$
begin
    if query is null then
        perform search.refuse('"query" is missing.');
    elsif length(query) > 64 then
        perform search.refuse('The query is longer than 64 characters.');
    end if;
    -- NFKC turns full-width letters into plain ones, and can lengthen a text.
    query := normalize(query, nfkc);
    query := regexp_replace(query, '[\s\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]', '', 'g');
    return left(ltrim(query, '@'), 64);
end $$;

-- Sorts after every key that starts with `key`.
create function search.past(key text) returns text
language sql immutable parallel safe
return key || chr(1114111);

create function search.begins_with(whole text, start text) returns boolean
language sql immutable parallel safe
return starts_with(lower(whole collate "C"), lower(start collate "C"));

-- The keys that a name with its end covered could have. Two letters say too little about a long name.
create function search.covered_keys(query text) returns text[]
language sql immutable parallel safe
return array(
    select left(search.name_key(query), visible)
    from generate_series(
        case when length(query) <= 4 then 2 else 3 end, length(search.name_key(query)) - 1
    ) as visible
);

-- The keys beside one on a QWERTY keyboard.
create function search.neighbours(letter text) returns text
language sql immutable parallel safe
return '{
    "q": "wa", "w": "qeas", "e": "wrsd", "r": "etdf", "t": "ryfg", "y": "tugh", "u": "yihj", "i": "uojk", "o": "ipkl",
    "p": "ol", "a": "qwsz", "s": "weadzx", "d": "ersfxc", "f": "rtdgcv", "g": "tyfhvb", "h": "yugjbn", "j": "uihknm",
    "k": "iojlm", "l": "opk", "z": "asx", "x": "sdzc", "c": "dfxv", "v": "fgcb", "b": "ghvn", "n": "hjbm", "m": "jkn"
}'::jsonb ->> letter;

create function search.capitals(name text) returns integer
language sql immutable parallel safe
return length(name) - length(translate(name, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', ''));

-- Every spelling one slip away, the likelier slips at a lower cost. There are few ways to drop or swap a letter and
-- many to add or mistype one. A double letter is dropped most easily, and a stray finger hits a key twice or the next.
create function search.slips(query text) returns table (spelling text, cost integer)
language sql immutable parallel safe as $$
    with places as (
        select
            left(query, place) as head, substr(query, place + 1) as tail,
            search.neighbours(substr(query, place + 1, 1)) as beside
        from generate_series(0, length(query)) as place
    ), letters as (
        select unnest(string_to_array('abcdefghijklmnopqrstuvwxyz0123456789_.-', null)) as letter
    )
    select head || substr(tail, 2, 1) || left(tail, 1) || substr(tail, 3), 1 from places where length(tail) > 1
    union all
    select head || letter || tail, case when letter = right(head, 1) then 0 else 1 end from places, letters
    union all
    select head || substr(tail, 2), case when left(tail, 1) = right(head, 1) then 2 else 3 end
    from places where tail <> ''
    union all
    select head || letter || substr(tail, 2), case when strpos(beside, letter) > 0 then 2 else 3 end
    from places, letters where tail <> ''
$$;

-- Names one slip away are looked up one by one, which misses none: trigrams lose a short name to a slip in its middle.
-- Trigrams, which cost far more, find the rest only when nothing closer exists.
create function search.near_names(query text) returns table (ref integer, name text, key text, score integer)
language plpgsql stable as $$
declare
    wanted text collate "C" := search.name_key(query);
begin
    return query
    select n.ref, n.name, n.key, min(
        -- Worst is to need a look-alike as well as the slip, then to need other capitals.
        200 * (lower(n.name) <> s.spelling collate "C")::integer
        + 50 * (
            extensions.levenshtein(left(n.name, 64), query)
            > extensions.levenshtein(lower(left(n.name, 64)), lower(query))
        )::integer
        + 10 * s.cost
        -- The letter that slipped is more likely a small one, as typed, than a capital.
        + 2 * least(abs(search.capitals(n.name) - search.capitals(query)), 2)
        + ((n.name ~ '^[A-Z]') <> (query collate "C" ~ '^[A-Z]'))::integer
    )
    from search.slips(lower(query collate "C")) as s,
        lateral (select * from search.names as n where n.key = search.name_key(s.spelling) offset 0) as n
    group by n.ref, n.name, n.key;

    if not found and length(query) >= 5
        and not exists (select from search.names as n where n.key >= wanted and n.key < search.past(wanted))
    then
        return query
        select n.ref, n.name, n.key, 500 + extensions.levenshtein(left(n.key, 128), wanted)
        from search.names as n
        where n.key operator(extensions.%) wanted
            and (extensions.similarity(n.key, wanted) >= 0.5
                or extensions.levenshtein_less_equal(left(n.key, 128), wanted, 2) <= 2)
        order by 4, n.name
        limit 10;
    end if;
end $$;

create function search.steps(query text, loosest search.match_kind) returns integer[]
language plpgsql stable as $$
declare
    wanted text collate "C" := search.name_key(query);
    steps integer[] := '{1}';
    prefixes integer[];
begin
    if wanted = '' then
        return '{}';
    end if;
    if loosest >= 'covered' then
        steps := steps || 2;
    end if;
    if loosest >= 'prefix' then
        prefixes := array(
            select 100 + size
            from generate_series(1, (select least(max(length(name)), 64) from search.names)) as size,
                lateral (
                    select from search.names
                    where length(name) = size and key > wanted and key < search.past(wanted)
                    order by key limit 1
                ) as any_name
            order by size
        );
        steps := steps || prefixes;
    end if;
    -- One or two letters are taken literally, or `a_` would find every name in A.
    if loosest >= 'near' and length(search.plain(query)) >= 3 then
        steps := steps || '{1000, 1001}' || array(select unnest(prefixes) + 1000);
    end if;
    return steps;
end $$;

-- The names of one step, lowest `score` best. Where `partial` is not null, only the name's matchups that were
-- (true) or were not (false) cut short belong to this step, so that no matchup is in two steps.
-- Prefixes are taken from `shortlist`, if there is one.
create function search.names_at(step integer, query text, shortlist search.names[] default null)
returns table (ref integer, name text, kind search.match_kind, score integer, partial boolean)
language plpgsql stable rows 20 as $$
declare
    wanted text collate "C" := search.name_key(query);
    covered text[];
begin
    if step = 1 then
        return query
        select
            n.ref, n.name,
            case
                when replace(n.name, ' ', '') = query then 'exact'
                when lower(replace(n.name, ' ', '')) = lower(query collate "C") then 'case'
                else 'lookalike'
            end::search.match_kind,
            extensions.levenshtein(lower(left(n.name, 64)), lower(query)) * 100
                + extensions.levenshtein(left(n.name, 64), query),
            null::boolean
        from search.names as n where n.key = wanted;
    elsif step in (2, 1001) then
        covered := search.covered_keys(query);
        return query
        select
            n.ref, n.name, 'covered'::search.match_kind,
            (length(wanted) - length(n.key)) * 2 + (not starts_with(query, n.name))::integer, true
        from search.names as n
        where n.key = any(covered)
            and (step = 2) = (length(n.name) * 2 >= length(query) and search.begins_with(query, n.name));
    elsif step = 1000 then
        covered := search.covered_keys(query);
        return query
        select n.ref, n.name, 'near'::search.match_kind, n.score, case when n.key = any(covered) then false end
        from search.near_names(query) as n
        where n.key <> wanted and not search.begins_with(n.name, query);
    else
        return query
        select n.ref, n.name, 'prefix'::search.match_kind, (not starts_with(n.name, query))::integer, null::boolean
        from (select * from search.names where shortlist is null union all select * from unnest(shortlist)) as n
        where length(n.name) = step % 100 and n.key > wanted and n.key < search.past(wanted) and case
            when step < 1000 then search.begins_with(n.name, query)
            when search.begins_with(n.name, query) then false
            -- `Cor` is no start of `Comet`, though it spells half of the `m`.
            when wanted ~ '[rv]$' and not starts_with(search.plain(n.name), search.plain(query)) then false
            when length(n.key) > length(wanted) + 2 then true
            -- One slip away, it was a near spelling already.
            else n.key not in (select search.name_key(spelling) from search.slips(lower(query collate "C")))
        end;
    end if;
end $$;
