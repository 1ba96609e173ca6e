-- One row per video that has been checked. Only a definite answer sets `availability`, so a failed check hides nothing.
with history as (
    select *, max(checked_at) filter (state = 'available') over (partition by vod_id) as confirmed_at
    from lake.availability_checks
)

select
    vod_id,
    coalesce(arg_max(state, checked_at) filter (state <> 'unknown'), 'unknown') as availability,
    arg_max(reason, checked_at) filter (state <> 'unknown') as reason,
    max(checked_at) as checked_at,
    arg_max(state, checked_at) = 'unknown' as last_check_failed,
    max(confirmed_at) as confirmed_at,
    min(checked_at) filter (state = 'unavailable' and (confirmed_at is null or checked_at > confirmed_at))
        as unavailable_since
from history
group by vod_id
