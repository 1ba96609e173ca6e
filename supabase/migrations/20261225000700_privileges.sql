-- Older Supabase projects grant everything new in `public` to every API role, newer ones nothing, and Postgres lets
-- anyone call a new function. So take it all back, then grant what is meant. Other functions in `public` may be the
-- operator's own, and are left alone.

revoke all on schema search from public, anon, authenticated, service_role;
revoke all on all tables in schema search from public, anon, authenticated, service_role;
revoke all on all sequences in schema search from public, anon, authenticated, service_role;
revoke all on all functions in schema search from public, anon, authenticated, service_role;

grant usage on schema public to anon, authenticated, service_role;

do $$
declare
    name text;
begin
    foreach name in array array[
        'search_matchups', 'suggest_names', 'site_totals', 'latest_matchups', 'list_streamers', 'get_streamer',
        'streamer_vods', 'get_vod', 'vod_matchups', 'get_matchup', 'get_player', 'matchup_crops',
        'report_wrong_name', 'report_stale_video'
    ] loop
        execute format('revoke all on function public.%I from public', name);
        execute format('grant execute on function public.%I to anon, authenticated, service_role', name);
    end loop;

    foreach name in array array[
        'publish_vods', 'published_vods', 'publish_crops', 'trim_crops', 'search_database_size',
        'read_reports', 'acknowledge_reports'
    ] loop
        execute format('revoke all on function public.%I from public, anon, authenticated', name);
        execute format('grant execute on function public.%I to service_role', name);
    end loop;
end $$;

notify pgrst, 'reload schema';
