-- The screen lasts five seconds, so the same plate again sooner than that is one matchup counted twice.
-- Different plates can be that close, where a video is cut.
select matchup_id
from matchups
where not is_corrected
window in_order as (partition by vod_id order by time)
qualify time - lag(time) over in_order < 4 and (name, rank) is not distinct from lag((name, rank)) over in_order
