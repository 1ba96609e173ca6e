-- Each visitor gets a share of the inbox, so that one cannot fill it. A visitor is a salted hash of their address.
-- The salt is replaced every day, and the counts go with it.

create table search.visitor_salt (
    day date primary key,
    salt uuid not null default gen_random_uuid()
);

create table search.visitor_rates (
    visitor bytea,
    kind text,
    hour timestamptz,
    taken integer not null,
    primary key (visitor, kind, hour)
);

alter table search.reports add column visitor bytea;

alter table search.visitor_salt enable row level security;
alter table search.visitor_rates enable row level security;

-- Supabase's edge sets the first header. A gateway appends to the second, whose earlier entries anyone can make up.
-- Our own server names its visitor, and is believed only with the secret key. Callers with no address count as one.
create function search.visitor_address() returns text
language plpgsql stable as $$
declare
    headers jsonb := nullif(current_setting('request.headers', true), '');
    given text := btrim(coalesce(
        case when current_setting('role') = 'service_role' then headers ->> 'x-bazaarghost-visitor' end,
        headers ->> 'cf-connecting-ip',
        split_part(headers ->> 'x-forwarded-for', ',', -1),
        ''
    ));
    address inet;
begin
    address := regexp_replace(given, '^::ffff:(?=.*\.)', '');
    -- One connection has a whole /64 of IPv6 addresses.
    return network(set_masklen(address, case family(address) when 6 then 64 else 32 end));
exception when invalid_text_representation then
    return '';
end $$;

create function search.visitor() returns bytea
language plpgsql as $$
declare
    today constant date := now() at time zone 'UTC';
begin
    delete from search.visitor_rates where hour < date_trunc('day', now(), 'UTC');
    delete from search.visitor_salt where day < today;
    insert into search.visitor_salt (day) values (today) on conflict do nothing;
    return (
        select sha256(convert_to(salt || search.visitor_address(), 'UTF8')) from search.visitor_salt where day = today
    );
end $$;

create or replace function search.take_report(new_kind text, vod text, in_slot integer, suggestion text) returns jsonb
language plpgsql as $$
declare
    most_waiting constant integer := 1000;
    most_an_hour constant integer := 200;
    visitors_most_an_hour constant integer := 20;
    visitors_most_a_day constant integer := 50;
    visitors_most_for_a_matchup constant integer := 5;
    this_hour constant timestamptz := date_trunc('hour', now(), 'UTC');
    sender bytea;
    waiting record;
    sent record;
    taken_this_hour integer;
begin
    perform pg_advisory_xact_lock(hashtext('search.reports'));
    sender := search.visitor();
    select
        count(*) as in_all,
        count(*) filter (where same_subject and r.visitor = sender) as theirs_on_subject,
        count(*) filter (where same_subject and r.suggested_name is not distinct from suggestion) as identical
    into waiting
    from search.reports as r,
        lateral (select r.vod_id = vod and r.slot is not distinct from in_slot) as s (same_subject)
    where r.kind = new_kind;

    -- A refusal rolls back the counts, so it uses up nobody's share.
    if waiting.identical = 0 then
        insert into search.visitor_rates as rate values (sender, new_kind, this_hour, 1)
        on conflict (visitor, kind, hour) do update set taken = rate.taken + 1;
        select sum(taken) as today, sum(taken) filter (where hour = this_hour) as lately into sent
        from search.visitor_rates where visitor = sender and kind = new_kind;
        if sent.lately > visitors_most_an_hour or sent.today > visitors_most_a_day
            or waiting.theirs_on_subject >= visitors_most_for_a_matchup
        then
            -- PostgREST answers a PTnnn code with the HTTP status nnn.
            raise exception 'Your share of the inbox is full for now: try again later.' using errcode = 'PT429';
        end if;

        insert into search.report_rates as rate values (new_kind, this_hour, 1)
        on conflict (kind) do update
        set hour = excluded.hour, taken = case when rate.hour = excluded.hour then rate.taken + 1 else 1 end
        returning taken into taken_this_hour;
        if waiting.in_all >= most_waiting or taken_this_hour > most_an_hour then
            raise exception 'The inbox is full for now: try again later.' using errcode = 'PT429';
        end if;
        insert into search.reports (kind, vod_id, slot, suggested_name, visitor)
        values (new_kind, vod, in_slot, suggestion, sender);
    end if;
    return '{"received": true}';
end $$;

revoke all on all tables in schema search from public, anon, authenticated, service_role;
revoke all on all functions in schema search from public, anon, authenticated, service_role;
