-- What the pipeline calls.

-- Supabase Lite encodes a `jsonb` argument twice, so that an object arrives as a string.
create function search.unwrap(batch jsonb) returns jsonb
language plpgsql immutable as $$
begin
    if jsonb_typeof(batch) = 'string' then
        batch := batch #>> '{}';
    end if;
    if jsonb_typeof(batch) is distinct from 'object' then
        perform search.refuse('The batch must be a JSON object.');
    end if;
    return batch;
end $$;

create function search.lock_for_publishing() returns void
language sql
return pg_advisory_xact_lock(hashtext('search.publishing'));

create function search.store_streamers(vods jsonb) returns void
language sql as $$
    insert into search.streamers as old (id, login, display_name, avatar_url)
    select distinct on (s.id)
        s.id, s.login, coalesce(nullif(s.display_name, ''), s.login, s.id), substring(s.avatar_url from '^https?://.*')
    from jsonb_to_recordset(vods) as v (started_at timestamptz, streamer jsonb),
        jsonb_to_record(v.streamer) as s (id text, login text, display_name text, avatar_url text)
    where v.streamer is not null
    order by s.id, v.started_at desc nulls last
    on conflict (id) do update
    set (login, display_name, avatar_url) = (excluded.login, excluded.display_name, excluded.avatar_url)
    where old is distinct from excluded
$$;

-- Returns the video's `ref`.
create function search.store_vod(vod jsonb) returns integer
language plpgsql as $$
declare
    old search.vods;
    new search.vods := jsonb_populate_record(null::search.vods, vod - 'matchups');
    last_ms integer;
begin
    select * into old from search.vods where id = new.id;
    select count(*), coalesce(max(m.time) * 1000, 0) into new.matchups, last_ms
    from jsonb_to_recordset(vod -> 'matchups') as m (time double precision);
    new.streamer_id := vod #>> '{streamer,id}';
    new.latest_at := coalesce(search.played_at(new.started_at, last_ms), old.latest_at, now());
    new.ref := old.ref;
    new.published_at := old.published_at;

    if old.ref is null then
        insert into search.vods (
            id, platform, url, title, digest, streamer_id, matchups, duration, confirmed, live,
            started_at, latest_at, expires_at, checked_at
        ) values (
            new.id, new.platform, new.url, new.title, new.digest, new.streamer_id, new.matchups, new.duration,
            new.confirmed, new.live, new.started_at, new.latest_at, new.expires_at, new.checked_at
        ) returning ref into new.ref;
    elsif new is distinct from old then
        update search.vods set (
            platform, url, title, digest, streamer_id, matchups, duration, confirmed, live,
            started_at, latest_at, expires_at, checked_at, published_at
        ) = (
            new.platform, new.url, new.title, new.digest, new.streamer_id, new.matchups, new.duration, new.confirmed,
            new.live, new.started_at, new.latest_at, new.expires_at, new.checked_at, now()
        ) where ref = old.ref;
    end if;
    return new.ref;
end $$;

-- Makes `wanted` the video's only matchups, and returns how many names were new.
create function search.store_matchups(vod integer, wanted jsonb) returns integer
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

    insert into search.matchups as old (vod_ref, slot, time_ms, name_ref, state, rank, confidence, key_start)
    select
        vod, m.slot, m.time * 1000,
        (select ref from search.names where key = search.name_key(m.name) and name = m.name),
        m.state, m.rank, m.confidence, search.key_start(m.name)
    from jsonb_to_recordset(wanted) as m (
        slot integer, time double precision, name text, state search.name_state, rank search.rank, confidence real
    )
    on conflict (vod_ref, slot) do update
    set (time_ms, name_ref, state, rank, confidence, key_start)
        = (excluded.time_ms, excluded.name_ref, excluded.state, excluded.rank, excluded.confidence, excluded.key_start)
    where old is distinct from excluded;
    return new_names;
end $$;

-- Sequential scans are off so that the cost follows the batch even when the statistics describe an empty database.
create function public.publish_vods(batch jsonb) returns jsonb
language plpgsql security definer set search_path = '' set enable_seqscan = off set jit = off as $$
declare
    unwrapped jsonb := search.unwrap(batch);
    given jsonb := coalesce(unwrapped -> 'vods', '[]');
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
    from search.vods
    where id = any(removed || array(select v ->> 'id' from jsonb_array_elements(given) as v));
    former_names := array(select distinct name_ref from search.matchups where vod_ref = any(touched));

    perform search.store_streamers(given);
    for vod in select jsonb_array_elements(given) loop
        if vod ->> 'id' = any(removed) then
            perform search.refuse(format('The batch both publishes and removes %s.', vod ->> 'id'));
        end if;
        new_names := new_names + search.store_matchups(search.store_vod(vod), vod -> 'matchups');
    end loop;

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

-- `matchups` is counted afresh, so that comparing it with the pipeline's own count checks the rows themselves.
create function public.published_vods(after text default '', page_size integer default 1000, ids text default null)
returns table (id text, digest text, matchups integer)
language sql stable security definer set search_path = '' as $$
    select v.id, v.digest, (select count(*)::integer from search.matchups as m where m.vod_ref = v.ref)
    from (
        (select * from search.vods as v where ids is null and v.id > coalesce(after, '') order by v.id limit 1000)
        union all
        select * from search.vods as v where v.id = any(string_to_array(ids, ',')) and v.id > coalesce(after, '')
        order by id
        limit search.clamp(page_size, 1000)
    ) as v
    order by v.id
$$;

-- Returns how many crops were added or changed.
create function public.publish_crops(batch jsonb) returns integer
language sql security definer set search_path = '' set enable_seqscan = off set jit = off as $$
    select search.lock_for_publishing();
    with stored as (
        insert into search.crops as old (vod_ref, slot, jpeg)
        select distinct on (m.vod_ref, m.slot) m.vod_ref, m.slot, decode(c.jpeg, 'base64')
        from jsonb_to_recordset(search.unwrap(batch) -> 'crops') as c (vod_id text, slot integer, jpeg text)
        join search.vods as v on v.id = c.vod_id
        join search.matchups as m on (m.vod_ref, m.slot) = (v.ref, c.slot)
        on conflict (vod_ref, slot) do update set jpeg = excluded.jpeg where old.jpeg <> excluded.jpeg
        returning true
    )
    select count(*)::integer from stored
$$;

-- Deletes the crops of the oldest matchups until at most `keep_bytes` of JPEG remain. Returns how many went.
create function public.trim_crops(keep_bytes bigint) returns integer
language sql security definer set search_path = '' as $$
    select search.lock_for_publishing();
    with newest_first as (
        select c.vod_ref, c.slot, sum(octet_length(c.jpeg)) over (
            order by coalesce(search.played_at(v.started_at, m.time_ms), v.latest_at) desc, c.vod_ref desc, c.slot desc
        ) as bytes
        from search.crops as c
        join search.matchups as m using (vod_ref, slot)
        join search.vods as v on v.ref = c.vod_ref
    ), oldest as (
        -- So that a call ends within the statement timeout. Call again until it returns 0.
        select vod_ref, slot from newest_first where bytes > keep_bytes order by bytes desc limit 2000
    ), deleted as (
        delete from search.crops as c
        using oldest as o
        where (c.vod_ref, c.slot) = (o.vod_ref, o.slot)
        returning true
    )
    select count(*)::integer from deleted
$$;

-- Deleting crops frees space for new ones but does not shrink their files. So `database_bytes` counts only the
-- living crops, and falls as soon as they are trimmed; `disk_bytes` is what the search tables' files take.
create function public.search_database_size() returns jsonb
language sql stable security definer set search_path = '' as $$
    with files as (
        select sum(pg_total_relation_size(oid)) as bytes
        from pg_class where relnamespace = 'search'::regnamespace and relkind = 'r'
    ), crops as (
        -- Row headers and index entries come to about 250 bytes a crop.
        select coalesce(sum(octet_length(jpeg)), 0) as bytes, count(*) * 250 as overhead from search.crops
    )
    select jsonb_build_object(
        'database_bytes', files.bytes - pg_total_relation_size('search.crops') + crops.bytes + crops.overhead,
        'disk_bytes', files.bytes,
        'crop_bytes', crops.bytes,
        'matchups', (select coalesce(sum(matchups), 0) from search.vods)
    )
    from files, crops
$$;
