-- The chunks of a video never overlap.
select chunk_key
from stg_scans
qualify start_second < lag(end_second) over (partition by vod_id order by start_second)
