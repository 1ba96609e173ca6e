-- Before a fight the streamer has fewer wins than the day's number, and a result comes after its matchup screen.
select chunk_key, time, day, wins, winner, decided
from stg_detections
where day not between 1 and 20 or wins not between 0 and day - 1 or winner not in ('ghost', 'streamer') or decided < time
