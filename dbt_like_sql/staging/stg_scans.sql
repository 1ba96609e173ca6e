-- One row per scanned chunk: its latest results.
select
    vod_id,
    chunk_key,
    start_second,
    end_second,
    scanned_at,
    worker_version,
    profile_digest,
    len([found for found in scans.detections if found.state <> 'pruned']) as detections,
    len([found for found in scans.detections if found.state = 'pruned']) as pruned_detections,
    coalesce(list_sum([gap."end" - gap."start" for gap in gaps]), 0) as gap_seconds
from lake.scans
