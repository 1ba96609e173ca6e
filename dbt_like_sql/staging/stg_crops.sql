-- One row per stored picture of a nameplate.
select *
from lake.crops
semi join lake.scans using (vod_id, chunk_key)
