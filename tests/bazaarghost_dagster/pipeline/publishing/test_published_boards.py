from dataclasses import asdict, replace

from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.stores.search.database import open_search_database
from sfot.cards.records import BoardCard
from tests.support.indexing import seen


def test_a_board_reaches_the_site_and_leaves_it_with_its_hidden_player(index):
    cards = (BoardCard(0, 3, "galleon", "Galleon"), BoardCard(4, 1))
    index.add([replace(seen(100, "Marrow"), board=cards, hero="Sailor"), seen(300, "Other")])
    index.publish()
    with open_search_database(index.home, public=True) as search:
        [row] = search.rpc("list_matchups", {"card": "galleon"})
        assert (row["board"], row["hero"], row["streamer_board"]) == (list(map(asdict, cards)), "Sailor", None)

        moderation.hide_player(index.stores, "Marrow")
        index.publish()
        assert [row["name"] for row in search.rpc("list_matchups")] == ["Other"]
        assert search.rpc("list_cards") == {"cards": [], "heroes": []}
