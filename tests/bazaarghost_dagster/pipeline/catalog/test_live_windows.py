import pytest

from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.catalog import live
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support.pipeline import catalog, vet


def go_live(index, *logins, started_ago):
    vet(index.stores, *(channels := [index.twitch.add_channel(login) for login in logins]))
    for channel in channels:
        index.twitch.go_live(channel, started_ago=started_ago)
    live.refresh_streams(index.stores)
    return [ChunkKey.parse(key) for key in catalog(index.stores)]


@pytest.mark.parametrize(
    ("settings", "seconds"),
    [({}, 300), ({"WINDOW_MINUTES": "10"}, 600), ({"WINDOW_MINUTES": "10", "LIVE_WINDOW_MINUTES": "2"}, 120)],
)
def test_a_live_window_has_its_own_length(index, settings, seconds):
    index.home.values.update({f"BAZAARGHOST_{key}": value for key, value in settings.items()})
    assert {key.end - key.start for key in go_live(index, "lantern", started_ago=700)} == {seconds}


def test_a_streamer_is_listed_as_live_before_any_scan(index):
    assert go_live(index, "lantern", started_ago=30) == []
    sweep(index.stores, "requested")
    index.publish()
    with open_search_database(index.home) as search:
        assert [row["login"] for row in search.rpc("list_streamers", {"live_only": True})] == ["lantern"]


def test_windows_that_fall_due_soon_after_a_look_wait_for_each_other(index):
    go_live(index, "one", "other", started_ago=30)
    index.control.execute("update control.vods set window_due_at = now()")
    assert live.next_batch(index.stores) == []
    index.home.values["BAZAARGHOST_LIVE_GATHER_SECONDS"] = "0"
    assert len(live.next_batch(index.stores)) == 2
