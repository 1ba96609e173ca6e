-- A chunk owns only the matchups that begin inside it.
select detections.chunk_key, detections.time
from stg_detections as detections
inner join stg_scans as scans using (chunk_key)
where detections.time < scans.start_second or detections.time > scans.end_second
