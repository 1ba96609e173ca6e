-- Visitors' requests, the streamers who are in line, and what a sitemap needs.

alter table search.totals add column vetted_digest text;

create table search.vetted (
    id text primary key,
    login text not null,
    display_name text not null
);
alter table search.vetted enable row level security;

-- What the site needs to know of the pipeline. `vetted` is sent only when the digest that this returns is out of date.
create function public.publish_site(batch jsonb) returns jsonb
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
    return (select jsonb_build_object('vetted_digest', vetted_digest) from search.totals);
end $$;

-- By id or login. It answers whether or not any of their videos can be searched yet.
create function public.get_vetted_streamer(streamer text default null) returns table (id text, display_name text)
language sql stable security definer set search_path = '' as $$
    select id, display_name from search.vetted where id = streamer or login = lower(ltrim(btrim(streamer), '@')) limit 1
$$;

-- The videos that have fights, in order of id: `after` is the last id of the previous page.
create function public.list_vods(page_size integer default 1000, after text default '')
returns table (id text, latest_at text)
language sql stable security definer set search_path = '' as $$
    select v.id, search.iso(v.latest_at) from search.vods as v
    where v.id > coalesce(after, '') and v.matchups > 0 order by v.id limit search.clamp(page_size, 1000)
$$;

-- It counts the streamers whom `list_streamers` lists.
create or replace function public.site_totals() returns jsonb
language sql stable security definer set search_path = '' as $$
    select jsonb_build_object(
        'matchups', coalesce(sum(matchups), 0),
        'names', (select names from search.totals),
        'vods', count(*),
        'streamers', (select count(*) from search.streamers),
        'published_at', search.iso(max(published_at))
    )
    from search.vods where matchups > 0
$$;

-- Chat extensions add characters that show as nothing: these are Unicode's "default ignorable" ones, and blank Braille.
create function search.visible(text text) returns text
language sql immutable parallel safe
return regexp_replace(
    normalize(text, nfkc),
    '[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u2800\ufe00-\ufe0f\ufeff'
    '\U000e0000-\U000e0fff]',
    '', 'g'
);

create or replace function search.clean_query(query text) returns text
language plpgsql immutable as $$
begin
    if query is null then
        perform search.refuse('"query" is missing.');
    elsif length(query) > 64 then
        perform search.refuse('The query is longer than 64 characters.');
    end if;
    -- NFKC turns full-width letters into plain ones, and can lengthen a text.
    return left(ltrim(regexp_replace(search.visible(query), '\s', '', 'g'), '@'), 64);
end $$;

create function search.checked_name(given text) returns text
language plpgsql immutable as $$
declare
    name text := ltrim(btrim(search.visible(left(given, 100))), '@');
begin
    if (name collate "C" ~ '^[A-Za-z0-9][A-Za-z0-9_.-]{1,31}$') is not true then
        perform search.refuse('A name is 2 to 32 letters, digits, _ . or -, and starts with a letter or digit.');
    end if;
    return name;
end $$;

-- For a name that is shown as covered, the same name says that it is whole.
create or replace function public.report_wrong_name(id text default null, suggested_name text default null) returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    suggestion text := search.checked_name(suggested_name);
    subject record;
begin
    select v.id as vod_id, m.slot, m.state, n.name into subject
    from search.find_matchup(report_wrong_name.id) as m
    join search.vods as v on v.ref = m.vod_ref
    left join search.names as n on n.ref = m.name_ref;
    if not found then
        perform search.refuse('There is no such matchup.');
    elsif subject.name = suggestion and subject.state = 'complete' then
        perform search.refuse('That is the name already shown.');
    end if;
    return search.take_report('wrong_name', subject.vod_id, subject.slot, suggestion);
end $$;

alter table search.reports
    drop constraint reports_kind_check,
    add constraint reports_kind_check check (kind in (
        'wrong_name', 'stale', 'wrong_result', 'push', 'remove_name', 'remove_channel', 'add_channel', 'missing_fight'
    ));

-- The request is the report's `suggested_name`, as JSON. Links may lead only to Twitch or YouTube.
create function public.send_request(kind text default null, subject text default null, note text default null)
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
        if (given ~* ('^@?\w{1,25}$|' || link || '(twitch\.tv/(?!videos/)\w+|youtube\.com/(@|channel/|c/|user/)[^/\s]+)\S*$'))
            is not true
        then
            perform search.refuse('Give a Twitch login, or a link to a Twitch or YouTube channel.');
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
revoke all on function public.publish_site, public.get_vetted_streamer, public.list_vods, public.send_request
    from public, anon, authenticated;
grant execute on function public.publish_site to service_role;
grant execute on function public.get_vetted_streamer, public.list_vods, public.send_request
    to anon, authenticated, service_role;

notify pgrst, 'reload schema';
