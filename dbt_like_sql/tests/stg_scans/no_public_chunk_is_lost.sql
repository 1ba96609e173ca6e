-- What a repair found missing is scanned again. Until then search keeps the video as it was.
select vod_id, chunk_key
from lake.gaps
semi join (select vod_id from vod_status where is_public) using (vod_id)
where reason = 'lost from the lake'
