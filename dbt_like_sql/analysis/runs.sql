-- One row per run of a streamer, pieced together across videos from the day and the wins on the clock at each fight.
-- `days` is the last day seen and `wins` is the count after it. `fights` were found, and `fights_missing` were not.
with ordered as (
    select
        matchup_id, streamer_id, streamer, streamer_hero, played_at, url, is_public, day, wins,
        -- A video that has no channel stands alone.
        coalesce(streamer_id, vod_id) as owner,
        -- Video by video, since two uploads can seem to have been played at once.
        row_number() over (partition by owner order by started_at, vod_id, time) as place,
        wins + (winner is not distinct from 'streamer')::integer as least_wins_after,
        wins + (winner is distinct from 'ghost')::integer as most_wins_after
    from fights
    inner join (select vod_id, started_at from stg_vods) using (vod_id)
),

compared as (
    select
        owner,
        place,
        day - lag(day) over earlier - 1 as days_skipped,
        played_at - lag(played_at) over earlier as pause,
        coalesce(days_skipped >= 0, false)
            -- Ten wins end a run, and each day adds one win at most. Wins that were not read say nothing.
            and coalesce(lag(least_wins_after) over earlier < 10, true)
            and coalesce(wins >= lag(least_wins_after) over earlier, true)
            and coalesce(wins <= lag(most_wins_after) over earlier + days_skipped, true)
            -- A run can be left for another stream. With many days missing too, this is more likely a new one.
            and pause <= if(days_skipped <= 2, interval 7 days, interval 2 hours) as continues
    from ordered
    where day is not null
    window earlier as (partition by owner order by place)
),

numbered as (
    select owner, place, count(*) filter (not continues) over (partition by owner order by place) as run
    from compared
),

-- A fight whose day was not read belongs to a run only if it lies between two of that run's.
placed as (
    select
        ordered.*,
        max(run) over (partition by owner order by place) as run_before,
        min(run) over (partition by owner order by place desc) as run_after
    from ordered
    left join numbered using (owner, place)
)

select
    arg_min(matchup_id, place) as run_id,
    any_value(streamer_id) as streamer_id,
    any_value(streamer) as streamer,
    mode(streamer_hero order by place) as hero,
    min(played_at) as started_at,
    max(played_at) as last_fight_at,
    max(day) as days,
    max(least_wins_after) as wins,
    count(*) as fights,
    greatest(max(day) - count(*), 0) as fights_missing,
    list(matchup_id order by place) as matchup_ids,
    arg_min(url, place) as url,
    bool_and(is_public) as is_public
from placed
where run_before = run_after
group by owner, run_before
