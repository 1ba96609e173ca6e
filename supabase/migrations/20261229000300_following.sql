-- "Notify me". A browser's request passes through the write-only inbox: followers themselves are never kept here.

alter table search.totals add column push_key text;

alter table search.reports
    drop constraint reports_kind_check,
    add constraint reports_kind_check check (kind in ('wrong_name', 'stale', 'wrong_result', 'push'));

create function public.push_key() returns jsonb
language sql stable security definer set search_path = ''
return (select jsonb_build_object('key', push_key) from search.totals);

-- `names` is all that this browser follows, with commas between. The request is the report's `suggested_name`, as JSON.
create function public.set_push_follows(
    address text default null, p256dh text default null, auth text default null, names text default ''
) returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    listed text[] := coalesce(string_to_array(left(names, 2000), ','), '{}');
    since jsonb;
begin
    if (length(address) <= 1000 and address collate "C" ~ (
        '^https://(fcm\.googleapis\.com|jmt17\.google\.com|updates\.push\.services\.mozilla\.com'
        '|[a-z0-9-]+\.push\.apple\.com|[a-z0-9-]+\.notify\.windows\.com)/[\w./:=?%&+~-]+$'
    )) is not true then
        perform search.refuse('This browser uses a push service that we do not know.');
    elsif (p256dh collate "C" ~ '^[\w-]{87}=?$' and auth collate "C" ~ '^[\w-]{22}(==)?$') is not true then
        perform search.refuse('The keys of this push address are not valid.');
    elsif cardinality(listed) > 25 then
        perform search.refuse('One browser can follow 25 names at most.');
    elsif exists (select from unnest(listed) as name where name collate "C" !~ '^[A-Za-z0-9][A-Za-z0-9_.-]{1,31}$') then
        perform search.refuse('A name is 2 to 32 letters, digits, _ . or -, and starts with a letter or digit.');
    end if;
    -- It replaces a request that is still waiting, whose names keep the time at which they were first followed.
    with replaced as (
        delete from search.reports where kind = 'push' and vod_id = md5(address)
        returning suggested_name::jsonb as request, created_at
    )
    select jsonb_object_agg(name, coalesce(request -> 'since' ->> name, search.iso(created_at))) into since
    from replaced, jsonb_array_elements_text(request -> 'names') as name;
    return search.take_report('push', md5(address), null, jsonb_build_object(
        'address', address, 'keys', jsonb_build_object('p256dh', p256dh, 'auth', auth), 'names', listed,
        'since', coalesce(since, '{}')
    )::text);
end $$;

revoke all on function public.push_key, public.set_push_follows from public, anon, authenticated;
grant execute on function public.push_key, public.set_push_follows to anon, authenticated, service_role;

notify pgrst, 'reload schema';
