-- One row per matchup that the public may see now: exactly what the search database should hold.
with hidden_keys as (
    -- A search for a hidden player would also find their name misread, or with its end covered.
    select name_key(lower_name) as whole_key from operator.hidden_players
),

hidden_starts as (
    select unnest([whole_key[:letters] for letters in range(2, len(whole_key) + 1)]) as start_key from hidden_keys
)

select matchups.*
from matchups
inner join vod_status using (vod_id)
anti join hidden_keys on name_key(matchups.name) = whole_key
anti join hidden_starts on name_key(if(matchups.state = 'partial', matchups.name, null)) = start_key
where vod_status.is_public
