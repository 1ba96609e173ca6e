-- A browser can always stop its notifications, and a channel's link must be to a channel.

-- The hash of each push address that follows a name. The address itself is never kept here.
create table search.browsers (
    address_hash uuid primary key,
    noted_at timestamptz not null default now()
);
alter table search.browsers enable row level security;
alter table search.totals add column browsers_listed_at timestamptz;

-- What the site needs to know of the pipeline. `vetted` is sent only when the digest that this returns is out of date,
-- and `browsers` only when it asks for them.
create or replace function public.publish_site(batch jsonb) returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    given jsonb := search.unwrap(batch);
begin
    update search.totals set push_key = given ->> 'push_key' where push_key is distinct from given ->> 'push_key';
    if given ? 'vetted' then
        perform search.lock_for_publishing();
        delete from search.vetted where true;
        insert into search.vetted select * from jsonb_populate_recordset(null::search.vetted, given -> 'vetted');
        update search.totals set vetted_digest = given ->> 'vetted_digest' where true;
    end if;
    if given ? 'browsers' then
        -- A browser that has only just asked may not have reached the pipeline yet.
        delete from search.browsers
        where noted_at < now() - interval '1 hour'
            and address_hash not in (select vod_id::uuid from search.reports where kind = 'push');
        insert into search.browsers select jsonb_array_elements_text(given -> 'browsers')::uuid on conflict do nothing;
        update search.totals set browsers_listed_at = now() where true;
    end if;
    return (
        select jsonb_build_object(
            'vetted_digest', vetted_digest, 'wants_browsers', (browsers_listed_at > now() - interval '1 day') is not true
        )
        from search.totals
    );
end $$;

-- `names` is all that this browser follows, with commas between. The request is the report's `suggested_name`, as JSON.
-- Only a browser's first request counts against the caps. Its later ones replace each other, so they take one row.
create or replace function public.set_push_follows(
    address text default null, p256dh text default null, auth text default null, names text default ''
) returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    listed text[] := coalesce(string_to_array(left(names, 2000), ','), '{}');
    since jsonb;
    wanted text;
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
    perform pg_advisory_xact_lock(hashtext('search.reports'));
    -- It replaces a request that is still waiting, whose names keep the time at which they were first followed.
    with replaced as (
        delete from search.reports where kind = 'push' and vod_id = md5(address)
        returning suggested_name::jsonb as request, created_at
    )
    select jsonb_object_agg(name, coalesce(request -> 'since' ->> name, search.iso(created_at))) into since
    from replaced, jsonb_array_elements_text(request -> 'names') as name;
    wanted := jsonb_build_object(
        'address', address, 'keys', jsonb_build_object('p256dh', p256dh, 'auth', auth), 'names', listed,
        'since', coalesce(since, '{}')
    );

    update search.browsers set noted_at = now() where address_hash = md5(address)::uuid;
    if not found then
        insert into search.browsers values (md5(address)::uuid);
        return search.take_report('push', md5(address), null, wanted);
    end if;
    insert into search.reports (kind, vod_id, suggested_name) values ('push', md5(address), wanted);
    return '{"received": true}';
end $$;

-- Twitch's own pages have addresses that look like a channel's.
create function search.is_channel(given text) returns boolean
language sql immutable parallel safe
return given ~* '^@?\w{1,25}$|^(https?://)?((www|m)\.)?youtube\.com/(@|channel/|c/|user/)[^/\s]+\S*$' or substring(
    lower(given) from
    '^(?:https?://)?(?:(?:www|m)\.)?twitch\.tv/(?:(?:popout|moderator|embed|subs)/)?([a-z0-9_]{1,25})(?:[/?#]\S*|[].,;)>"'']*)$'
) <> all(string_to_array(
    'collections directory downloads drops embed following friends inventory jobs login messages moderator p popout '
    'prime privacy search settings signup store subs subscriptions team turbo videos wallet', ' '
));

-- The request is the report's `suggested_name`, as JSON. Links may lead only to Twitch or YouTube.
create or replace function public.send_request(kind text default null, subject text default null, note text default null)
returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    given text := btrim(search.visible(left(subject, 400)));
    link constant text := '^(https?://)?((www|m)\.)?';
begin
    if length(note) > 300 or length(given) > 300 then
        perform search.refuse('Please keep each field to 300 characters.');
    elsif kind = 'remove_name' then
        given := search.checked_name(given);
    elsif kind in ('add_channel', 'remove_channel') then
        if search.is_channel(given) is not true then
            perform search.refuse(concat(
                case when strpos(given, '/') > 0 then 'That link is not to a channel. ' end,
                'Give a Twitch login, or a link to a Twitch or YouTube channel.'
            ));
        end if;
    elsif kind = 'missing_fight' then
        if (given ~* (link || '(twitch\.tv/videos/[0-9]+|youtube\.com/(watch|live/[\w-]+)|youtu\.be/[\w-]+)/?\?\S+$')
            and given ~ '[?&]t=[0-9][0-9hms]{0,11}(&|#|$)') is not true
        then
            perform search.refuse('Give a link to the moment in a Twitch VOD or a YouTube video: it has "t=" in it.');
        end if;
    else
        perform search.refuse('"kind" must be remove_name, remove_channel, add_channel or missing_fight.');
    end if;
    return search.take_report(
        kind, md5(lower(given)), null, jsonb_build_object('subject', given, 'note', nullif(btrim(note), ''))::text
    );
end $$;

revoke all on all tables in schema search from public, anon, authenticated, service_role;
revoke all on all functions in schema search from public, anon, authenticated, service_role;

notify pgrst, 'reload schema';
