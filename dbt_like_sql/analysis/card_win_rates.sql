-- One row per card, hero and day: how the boards that held the card did, the ghosts' and the streamers' together.
-- Only fights with a known winner count, and a card counts once a board. To drop a column, sum `wins` and `boards`.
with held as (
    select distinct card, hero, day, matchup_id, side, won
    from fight_cards
    where card is not null and won is not null
)

select card, hero, day, count(*) as boards, count(*) filter (won) as wins, wins / boards as win_rate
from held
group by card, hero, day
