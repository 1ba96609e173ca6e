-- One row per channel that has streamed the game, or whose video the operator added.
select
    streamer_id,
    login,
    display_name,
    avatar_url,
    retention_days,
    streamer_id in (select streamer_id from operator.hidden_streamers) as is_hidden
from catalog.streamers
