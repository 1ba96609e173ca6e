-- The visitors' inbox: the only thing that the public can write, and it cannot read it back. A report changes
-- nothing by itself. Each kind has its own caps, so that a flood of one does not shut out the other.

create function search.take_report(new_kind text, vod text, in_slot integer, suggestion text) returns jsonb
language plpgsql as $$
declare
    most_waiting constant integer := 1000;
    most_an_hour constant integer := 200;
    most_for_a_matchup constant integer := 5;
    waiting record;
    taken_this_hour integer;
begin
    perform pg_advisory_xact_lock(hashtext('search.reports'));
    select
        count(*) as in_all,
        count(*) filter (where same_subject) as on_subject,
        count(*) filter (where same_subject and r.suggested_name is not distinct from suggestion) as identical
    into waiting
    from search.reports as r,
        lateral (select r.vod_id = vod and r.slot is not distinct from in_slot) as s (same_subject)
    where r.kind = new_kind;

    if waiting.identical = 0 then
        insert into search.report_rates as rate values (new_kind, date_trunc('hour', now(), 'UTC'), 1)
        on conflict (kind) do update
        set hour = excluded.hour, taken = case when rate.hour = excluded.hour then rate.taken + 1 else 1 end
        returning taken into taken_this_hour;
        if waiting.in_all >= most_waiting or waiting.on_subject >= most_for_a_matchup
            or taken_this_hour > most_an_hour
        then
            -- PostgREST answers a PTnnn code with the HTTP status nnn.
            raise exception 'The inbox is full for now: try again later.' using errcode = 'PT429';
        end if;
        insert into search.reports (kind, vod_id, slot, suggested_name) values (new_kind, vod, in_slot, suggestion);
    end if;
    return '{"received": true}';
end $$;

create function public.report_wrong_name(id text default null, suggested_name text default null) returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    suggestion text := ltrim(btrim(normalize(left(suggested_name, 100), nfkc)), '@');
    subject record;
begin
    if (suggestion collate "C" ~ '^[A-Za-z0-9][A-Za-z0-9_.-]{1,31}$') is not true then
        perform search.refuse('A name is 2 to 32 letters, digits, _ . or -, and starts with a letter or digit.');
    end if;
    select v.id as vod_id, m.slot, n.name into subject
    from search.find_matchup(report_wrong_name.id) as m
    join search.vods as v on v.ref = m.vod_ref
    left join search.names as n on n.ref = m.name_ref;
    if not found then
        perform search.refuse('There is no such matchup.');
    elsif subject.name = suggestion then
        perform search.refuse('That is the name already shown.');
    end if;
    return search.take_report('wrong_name', subject.vod_id, subject.slot, suggestion);
end $$;

create function public.report_stale_video(vod_id text default null) returns jsonb
language plpgsql security definer set search_path = '' as $$
begin
    if not exists (select from search.vods as v where v.id = vod_id) then
        perform search.refuse('There is no such video.');
    end if;
    return search.take_report('stale', vod_id, null, null);
end $$;

create function public.read_reports(page_size integer default 100)
returns table (id bigint, kind text, vod_id text, slot integer, suggested_name text, created_at text)
language sql stable security definer set search_path = '' as $$
    select r.id, r.kind, r.vod_id, r.slot, r.suggested_name, search.iso(r.created_at)
    from search.reports as r
    order by r.id
    limit search.clamp(page_size, 1000)
$$;

-- Deletes the reports, and returns how many there were.
create function public.acknowledge_reports(ids text) returns integer
language sql security definer set search_path = '' as $$
    with deleted as (delete from search.reports where id = any(string_to_array(ids, ',')::bigint[]) returning true)
    select count(*)::integer from deleted
$$;
