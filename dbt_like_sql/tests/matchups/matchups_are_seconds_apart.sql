-- The screen lasts five seconds, so two matchups closer than that are one counted twice.
select matchup_id
from matchups
qualify time - lag(time) over (partition by vod_id order by time) < 4
