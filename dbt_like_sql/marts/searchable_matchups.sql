-- One row per matchup that the public may see now: exactly what the search database should hold.
select matchups.*
from matchups
inner join vod_status using (vod_id)
anti join operator.hidden_players on hide_takes(name, state, confidence, lower_name, is_exact)
where vod_status.is_public
