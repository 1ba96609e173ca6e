-- One row per matchup that the public may see now: exactly what the search database should hold.
with hidden_starts as (
    -- A search for a hidden player would also find their name with its end covered.
    select unnest([lower_name[:letters] for letters in range(2, len(lower_name) + 1)]) as lower_start
    from operator.hidden_players
)

select matchups.*
from matchups
inner join vod_status using (vod_id)
where vod_status.is_public
    and coalesce(lower(matchups.name), '') not in (select lower_name from operator.hidden_players)
    and not (matchups.state = 'partial' and coalesce(lower(matchups.name), '') in (select lower_start from hidden_starts))
