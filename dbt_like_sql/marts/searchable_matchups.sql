-- One row per matchup that the public may see now: exactly what the search database should hold.
select matchups.*
from matchups
inner join vod_status using (vod_id)
where vod_status.is_public
    and not exists (select 1 from operator.hidden_players where could_be_player(matchups.name, matchups.state, lower_name))
