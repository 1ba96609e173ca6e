-- Every result is a link that plays.
select matchup_id
from searchable_matchups
semi join archived_matchups using (vod_id)
