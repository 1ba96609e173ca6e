-- One row per streamer and UTC day of play: the share of the clock's fights that were found.
select
    played_at::date as day,
    streamer_id,
    streamer,
    sum(fights) as fights,
    sum(found) as found,
    sum(found) / sum(fights) as share
from clock_fights
where fights > 0
group by all
