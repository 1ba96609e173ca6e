-- Each streamer's latest fights are found. A fall points to a moved or covered plate.
select streamer, latest_found, latest_fights
from found_by_streamer
where has_fallen
