-- Without its video, a matchup could be neither searched nor archived.
select matchup_id
from matchups
anti join stg_vods using (vod_id)
