-- Complete and partial detections have a name; masked and unreadable ones have none.
select chunk_key, time, name, state
from stg_detections
where (name is not null) <> (state in ('complete', 'partial'))
