-- Each matchup that a repair found missing is found again, or removed. Until then search keeps its video as it was.
select vod_id, chunk_key, vod_id || '-' || slot as matchup_id
from lake.detections
semi join (select chunk_key from lake.gaps where reason = 'lost from the lake') using (chunk_key)
semi join (select vod_id from vod_status where is_public) using (vod_id)
anti join (select vod_id, slot from operator.corrections where removed) using (vod_id, slot)
where state = 'pruned'
