-- One row per card on either board of a fight. `side` is `ghost` or `streamer`, and `hero` and `won` are that side's.
-- A card that was seen but not known has no `card_id` and no `card`.
with boards as (
    select
        matchup_id, day, winner, streamer, played_at, url, is_public,
        side,
        if(side = 'ghost', hero, streamer_hero) as hero,
        unnest(if(side = 'ghost', board, streamer_board)) as placed
    from fights, (values ('ghost'), ('streamer')) as sides (side)
)

select
    matchup_id,
    side,
    placed.slot,
    placed.size,
    placed.id as card_id,
    arg_max(placed.name, played_at) over (partition by placed.id) as card,  -- the latest, if it was renamed
    hero,
    day,
    winner = side as won,
    streamer,
    played_at,
    url,
    is_public
from boards
