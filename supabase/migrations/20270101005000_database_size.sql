-- `database_bytes` is what Supabase counts: every file of the database, dead space included. Of that, `disk_bytes` is
-- the search tables' files, and `crop_file_bytes` those of the crops, whose JPEGs come to `crop_bytes`.
create or replace function public.search_database_size() returns jsonb
language sql stable security definer set search_path = '' as $$
    select jsonb_build_object(
        'database_bytes', pg_database_size(current_database()),
        'disk_bytes', sum(pg_total_relation_size(oid)),
        'crop_file_bytes', pg_total_relation_size('search.crops'),
        'crop_bytes', (select coalesce(sum(octet_length(jpeg)), 0) from search.crops),
        'matchups', (select coalesce(sum(matchups), 0) from search.vods)
    )
    from pg_class where relnamespace = 'search'::regnamespace and relkind = 'r'
$$;

-- New crops can take the place of deleted ones only after a vacuum, which by default waits until a fifth are dead.
alter table search.crops set (autovacuum_vacuum_scale_factor = 0.01, toast.autovacuum_vacuum_scale_factor = 0.01);

-- Deletes the crops of the oldest matchups until at most `keep_bytes` of JPEG remain. Returns how many went.
-- Only keeping none shrinks the files.
create or replace function public.trim_crops(keep_bytes bigint) returns integer
language plpgsql security definer set search_path = '' as $$
declare
    gone integer;
begin
    perform search.lock_for_publishing();
    if keep_bytes = 0 then
        gone := (select count(*) from search.crops);
        truncate search.crops;
        return gone;
    end if;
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
    )
    delete from search.crops as c using oldest as o where (c.vod_ref, c.slot) = (o.vod_ref, o.slot);
    get diagnostics gone = row_count;
    return gone;
end
$$;
