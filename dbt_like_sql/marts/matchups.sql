-- One row per matchup ever found, with the operator's corrections applied and false detections left out.
-- `url` plays the video from the matchup, and `is_public` says whether search shows it.
with deduplicated as not materialized (
    -- Two chunks read by different worker versions can both claim a matchup on their shared edge.
    select *
    from stg_detections
    qualify row_number() over (partition by vod_id, slot order by scanned_at desc, chunk_key) = 1
),

corrected as not materialized (
    select
        detections.vod_id || '-' || detections.slot as matchup_id,
        detections.vod_id,
        detections.slot,
        detections.chunk_key,
        detections.time,
        coalesce(corrections.name, detections.name) as name,
        if(corrections.name is null, detections.state, 'complete') as state,
        detections.rank,
        if(corrections.name is null, detections.confidence, 1.0) as confidence,
        corrections.name is not null as is_corrected,
        detections.flags,
        detections.day,
        detections.wins,
        nullif(coalesce(corrections.winner, detections.winner), 'unknown') as winner,
        if(corrections.winner = 'unknown', null, detections.decided) as decided,
        detections.board,
        detections.streamer_board,
        detections.hero,
        detections.streamer_hero
    from deduplicated as detections
    left join operator.corrections using (vod_id, slot)
    where not coalesce(corrections.removed, false)
),

-- With a correlated subquery or a materialized CTE, DuckDB would build every row to answer a query about one VOD.
kept_out as (
    select vod_id, slot
    from corrected
    semi join operator.hidden_players on hide_takes(name, state, confidence, lower_name, is_exact)
    union
    select vod_id, slot
    from corrected
    semi join operator.held_names as held
        on held.vod_id = corrected.vod_id and hold_takes(name, state, is_corrected, held_name)
)

select
    corrected.*,
    vod_status.display_name as streamer,
    vod_status.started_at + to_seconds(time) as played_at,
    vod_status.public_url || format_second(platforms.time_format, floor(time)::integer) as url,
    coalesce(vod_status.is_public, false) and kept_out.slot is null as is_public
from corrected
left join kept_out using (vod_id, slot)
left join vod_status using (vod_id)
left join catalog.platforms using (platform)
