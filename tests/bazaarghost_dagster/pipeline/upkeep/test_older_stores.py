"""One store is put back to an older state by hand, without `restore`."""

from bazaarghost_dagster.pipeline.publishing import modeling, moderation, publisher
from bazaarghost_dagster.pipeline.upkeep.repair import repair
from bazaarghost_dagster.stores.control import decided, vods
from bazaarghost_dagster.stores.lake.tables import MATCHUPS
from tests.support.ops import open_console


def test_a_hide_outlives_an_older_postgres(index):
    index.add(["Marrow", "Quillon"])
    moderation.hide_player(index.stores, "Quillon")
    index.publish()
    index.control.execute("delete from control.hidden_players")
    index.control.execute("insert into control.unpublished (vod_id, urgent) select vod_id, false from control.vods")
    index.publish()
    assert index.published_names() == ["Marrow"]


def test_a_repair_catalogs_the_videos_that_only_the_lake_knows(index):
    [vod] = index.add(["Marrow"], title="Kept")
    index.publish()
    index.control.execute("truncate control.vods cascade")
    index.publish(everything=False)
    assert repair(index.stores).recataloged == [vod.id]
    assert vods.all_ids(index.control) == [vod.id]
    assert index.query("select title, name from vod_status join matchups using (vod_id)") == [
        {"title": "Kept", "name": "Marrow"}
    ]


def test_a_removal_outlives_an_older_matchups_table(index):
    [vod] = index.add(["Marrow", "Junk"])
    index.publish()
    older = (folder := index.stores.lake.folder(MATCHUPS)).read([vod.id])
    moderation.set_removed(index.stores, f"{vod.id}-200", True)
    modeling.build_models(index.stores)
    folder.replace(older, [vod.id])
    publisher.publish(index.stores)
    assert index.published_names() == ["Marrow"]


def test_a_hide_in_the_console_leaves_search_while_the_daemon_is_down(index):
    index.add(["Marrow", "Quillon"])
    index.publish()
    with open_console(index.home) as console:
        console.press("hide", name="Quillon")
    assert index.published_names() == ["Marrow"]


def test_a_restore_knows_the_videos_that_still_wait(index):
    with open_console(index.home) as console:
        console.press("backfill", url="https://www.twitch.tv/videos/123")
    assert decided.added_sources(index.control) == {"https://www.twitch.tv/videos/123"}
