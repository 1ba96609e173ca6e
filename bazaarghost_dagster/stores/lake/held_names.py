"""What holding back a repeating name asks of the lake."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from bazaarghost_dagster.base.records import PRUNED
from bazaarghost_dagster.base.repeats import counted_name
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.held_names import unscanned_fights
from bazaarghost_dagster.stores.lake.tables import DETECTIONS
from bazaarghost_dagster.stores.lake.warehouse import Session

# The held matchups that the operator may want in search: not the archived, nor the hidden.
HELD_MATCHUPS = """
    select subject, held_name, matchups.*
    from matchups
    inner join operator.held_names as held
        on held.vod_id = matchups.vod_id and hold_takes(name, state, is_corrected, held_name)
    anti join operator.hidden_players on hide_takes(name, state, confidence, lower_name, is_exact)
    where matchups.vod_id in (select vod_id from vod_status where availability <> 'unavailable' and not is_hidden)
"""


def names_as_read(stores: Stores, vod_ids: Collection[str]) -> defaultdict[str, list[str | None]]:
    """By VOD, one for each fight in turn. Corrections do not count: mending some garbage must not free the rest."""
    with stores.lake.reading():
        rows = stores.lake.folder(DETECTIONS).read(vod_ids, ["vod_id", "slot", "name", "state"])
    # A fight that is unscanned, lost or pruned still lies between the others.
    fights: dict[tuple[str, int], str | None] = dict.fromkeys(unscanned_fights(stores.control, vod_ids))
    for vod_id, slot, name, state in rows.iter_rows():
        fights[vod_id, slot] = fights.get((vod_id, slot)) if state == PRUNED else counted_name(name, state)
    names = defaultdict(list)
    for vod_id, slot in sorted(fights):
        names[vod_id].append(fights[vod_id, slot])
    return names


def holding(session: Session) -> list[tuple[str, str, str]]:
    """Each subject, held name and VOD in which that holds matchups back."""
    return session.execute(f"select distinct subject, held_name, vod_id from ({HELD_MATCHUPS})").fetchall()


def held_slots(session: Session, vod_id: str, shown: Sequence[Mapping[str, Any]]) -> set[int]:
    """Those of these published matchups whose name has since been held. It needs only the operator's decisions."""
    query = """
        select slot
        from (
            select $1 as vod_id, unnest($2::integer[]) as slot, unnest($3::text[]) as name, unnest($4::text[]) as state
        ) as shown
        inner join operator.held_names using (vod_id)
        left join operator.corrections using (vod_id, slot)
        where hold_takes(shown.name, state, coalesce(corrections.name = shown.name, false), held_name)
    """
    columns = [[each[field] for each in shown] for field in ("slot", "name", "state")]
    return {slot for (slot,) in session.execute(query, [vod_id, *columns]).fetchall()}
