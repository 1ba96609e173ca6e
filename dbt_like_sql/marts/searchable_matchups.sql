-- One row per matchup that the public may see now: exactly what the search database should hold.
select matchups.* replace (true as is_public)
-- The publisher reads the stored `matchups`, whose own `is_public` may be older than a hide. So it is decided again.
from matchups
inner join vod_status using (vod_id)
anti join operator.hidden_players on hide_takes(name, state, confidence, lower_name, is_exact)
anti join operator.held_names as held on held.vod_id = matchups.vod_id and hold_takes(name, state, is_corrected, held_name)
where vod_status.is_public
