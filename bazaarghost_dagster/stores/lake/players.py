"""What hiding a player asks of the models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bazaarghost_dagster.stores.lake.session import Session, records

_NEAR_NAMES = 5


@dataclass(frozen=True)
class Spelling:
    name: str  # with an ellipsis where its end was covered
    is_taken: bool
    vod_ids: list[str]  # one for each matchup


def spellings(session: Session, lower_name: str, *, is_exact: bool) -> list[Spelling]:
    """All that could be the player's, and whether a hide takes it. The most frequent first."""
    query = """
        select name || if(state = 'partial', '…', '') as name, hide_takes(name, state, confidence, $1, $2) as is_taken,
            list(vod_id) as vod_ids
        from matchups where could_be_player(name, state, $1)
        group by all order by count(*) desc, 1
    """
    return records(session, Spelling, query, [lower_name, is_exact])


def near_names(session: Session, lower_name: str) -> list[str]:
    """What a mistyped name may stand for, the likeliest first."""
    query = """
        select name from (select name, count(*) as fights from matchups where state = 'complete' group by name),
            lateral (select damerau_levenshtein(name_key(name), name_key($1)) as slips)
        where not could_be_player(name, 'complete', $1)
            and (slips <= if(length($1) > 4, 2, 1) or starts_with(lower(name), $1))
        order by slips, fights desc, name limit $2
    """
    return [name for (name,) in session.execute(query, [lower_name, _NEAR_NAMES]).fetchall()]


def are_hidden(session: Session, readings: Sequence[Mapping[str, Any]]) -> list[bool]:
    """For each, by its name, state and confidence: whether a player's hide takes it."""
    query = """
        select distinct place from (
            select unnest(range(len($1::text[]))) as place, unnest($1::text[]) as name, unnest($2::text[]) as state,
                unnest($3::double[]) as confidence
        )
        semi join operator.hidden_players on hide_takes(name, state, confidence, lower_name, is_exact)
    """
    columns = [[each[field] for each in readings] for field in ("name", "state", "confidence")]
    taken = {place for (place,) in session.execute(query, columns).fetchall()}
    return [place in taken for place in range(len(readings))]
