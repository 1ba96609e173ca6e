from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.stores.lake.unpublished import with_unpublished


def test_the_operator_also_finds_the_archived_and_the_hidden_best_first(index):
    _, gone = index.add(["Marrow", "Marrowbone"], ["marrow"])
    index.lose(gone)
    moderation.set_player_hidden(index.stores, "Marrowbone", True)
    rows = with_unpublished(
        index.home, [{"name": "Marrow", "match": "exact"}], "@Marrow", {"streamer": "lantern", "rank": "gold"}, 10
    )
    assert [(row["name"], row["match"], row["status"]) for row in rows] == [
        ("Marrow", "exact", "published"),
        ("marrow", "case", "archived"),
        ("Marrowbone", "prefix", "hidden"),
    ]
