-- One row: the share of names that were read exactly, with its 95% Wilson interval. Only the random sample counts,
-- and of that only the plates that have a whole name, or were wrongly given a name. A held name is no player's.
with counted as (
    select count(*) as names, count(*) filter (verdict = 'right' and not is_held) as exact
    from reviewed_plates
    where queue = 'random' and (state = 'complete' or verdict = 'removed' and read_name is not null)
),

wilson as (
    select
        *,
        exact / nullif(names, 0) as share,
        1.96 * 1.96 as z_squared,
        (exact + z_squared / 2) / (names + z_squared) as centre,
        sqrt(z_squared * (exact * (1 - share) + z_squared / 4)) / (names + z_squared) as margin
    from counted
)

select names, exact, share, centre - margin as low, centre + margin as high
from wilson
