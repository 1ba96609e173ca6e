-- One row per matchup ever found, with the operator's corrections applied and false detections left out.
with deduplicated as (
    -- Two chunks read by different worker versions can both claim a matchup on their shared edge.
    select *
    from stg_detections
    qualify row_number() over (partition by vod_id, slot order by scanned_at desc, chunk_key) = 1
)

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
    if(corrections.winner = 'unknown', null, detections.decided) as decided
from deduplicated as detections
left join operator.corrections using (vod_id, slot)
where not coalesce(corrections.removed, false)
