-- The Bazaar segments of a video are apart, and none is empty.
select vod_id, start_second, end_second
from stg_segments
qualify end_second <= start_second or start_second < lag(end_second) over (partition by vod_id order by start_second)
