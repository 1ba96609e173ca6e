-- One row per stretch of a video that is confirmed to be The Bazaar.
select vod_id, unnest(spans, recursive := true)
from catalog.segments
