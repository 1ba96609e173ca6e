-- One row per plate and queue in which the operator reviewed it: what was read, and what it really shows.
-- The verdict follows the matchup's correction, so a later `correct` or `remove` changes it.
select
    vod_id || '-' || slot as matchup_id,
    reviews.*,
    case
        when corrections.removed then 'removed'
        when corrections.name is null or corrections.name = read_name and read_state = 'complete' then 'right'
        else 'corrected'
    end as verdict,
    coalesce(corrections.name, read_name) as name,
    if(corrections.name is null, read_state, 'complete') as state,
    exists (
        from operator.held_names as held
        where held.vod_id = reviews.vod_id and could_be_player(read_name, read_state, held_name)
    ) as is_held
from operator.reviews
left join operator.corrections using (vod_id, slot)
