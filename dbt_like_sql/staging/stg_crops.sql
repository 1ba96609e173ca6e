-- One row per stored picture of a nameplate.
select vod_id, chunk_key, unnest(crops, recursive := true)
from lake.crops
