-- One row per nameplate, as the worker read it. `slot` is the second at which it was first found, and survives rescans.
select vod_id, chunk_key, scans.scanned_at, detections.* exclude (vod_id, chunk_key)
from lake.detections
inner join lake.scans as scans using (vod_id, chunk_key)
where state <> 'pruned'
