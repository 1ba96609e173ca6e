-- One row per stored picture of a nameplate.
select *
from lake.flat_crops
semi join lake.flat_scans using (vod_id, chunk_key)
