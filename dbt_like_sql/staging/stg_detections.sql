-- One row per nameplate, as the worker read it. `slot` is the second at which it was first found, and survives rescans.
select *
from (select vod_id, chunk_key, scanned_at, unnest(detections, recursive := true) from lake.scans)
where state <> 'pruned'
