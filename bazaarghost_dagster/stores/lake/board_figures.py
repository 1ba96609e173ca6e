"""How well the catalogue names the boards of the videos that were scanned last."""

from dataclasses import dataclass

from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse, records

RECENT_SCANS = 200
_RECENT_CHUNKS = "select chunk_key from control.attempts order by finished_at desc limit %s"
_FIGURES = """
    select count(*) as fights, count(coalesce(board, streamer_board)) as fights_with_boards,
        coalesce(sum(len(cards)), 0) as cards,
        coalesce(sum(len([card for card in cards if card.id is null])), 0) as unknown_cards
    from (select *, list_concat(board, streamer_board) as cards from lake.detections)
    where state <> 'pruned' and chunk_key in (select unnest(?::varchar[]))
"""


@dataclass(frozen=True)
class BoardFigures:
    fights: int
    fights_with_boards: int
    cards: int
    unknown_cards: int

    @property
    def unknown_share(self) -> float | None:
        return self.unknown_cards / self.cards if self.cards else None


def recent_figures(stores: Stores) -> BoardFigures:
    keys = column(stores.control, _RECENT_CHUNKS, [RECENT_SCANS])
    with open_warehouse(stores, {ChunkKey.parse(key).vod_id for key in keys}, only=["lake.detections"]) as session:
        return records(session, BoardFigures, _FIGURES, [keys])[0]
