-- The latest fights are found. A fall for most streamers at once points to a game patch.
select latest_found, latest_fights, streamers_with_misses
from found_overall
where has_fallen
