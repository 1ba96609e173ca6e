from contextlib import suppress
from datetime import timedelta

import pytest

from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.demo.double import BAZAAR, CHATTING
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.catalog import live
from bazaarghost_dagster.pipeline.catalog.subscriptions import are_subscriptions_stale, reconcile_subscriptions
from bazaarghost_dagster.pipeline.publishing.publisher import model_and_publish
from bazaarghost_dagster.platforms.base import PlatformError
from bazaarghost_dagster.stores.control import channels, chunks, streamers, unpublished
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.search.database import open_search_database
from sfot.records import NOT_RECORDED_YET, Gap
from tests.support.ops import open_console
from tests.support.pipeline import attempt, catalog, due_chunks, let_time_pass, row_of, vet


@pytest.fixture
def channel(stores, twitch):
    twitch.clock.freeze()
    channel = twitch.add_channel("streamer")
    vet(stores, channel)
    assert refresh(stores) == []
    return channel


def refresh(stores):
    """What the live run does for the channels that are due. Returns the new chunks' spans."""
    with suppress(PlatformError):
        due = live.due_for_refresh(stores.control)
        return sorted((key.start, key.end) for each in due for key in live.refresh_channel(stores, each))
    return []


def poll_and_refresh(stores):
    live.poll_streams(stores)
    return refresh(stores)


def is_due_after(stores, seconds):
    with stores.control.transaction(force_rollback=True):
        let_time_pass(stores, seconds)
        return bool(live.due_for_refresh(stores.control))


def wait_and_refresh(stores, twitch, seconds):
    twitch.clock.advance(seconds)
    let_time_pass(stores, seconds)
    return refresh(stores)


def spans(keys):
    return [ChunkKey.parse(key)[1:] for key in keys]


def test_an_offline_channel_is_left_alone(stores, channel):
    live.poll_streams(stores)
    assert not is_due_after(stores, 86_400)


def test_each_chunk_is_planned_ahead_and_followed_until_it_is_recorded(stores, twitch, channel):
    twitch.go_live(channel, started_ago=100)
    assert poll_and_refresh(stores) == [(0, 1800)]
    assert (spans(chunks.open_and_due(stores.control)), due_chunks(stores)) == ([(0, 1800)], [])
    assert [is_due_after(stores, seconds) for seconds in (1500, 1540)] == [False, True]
    assert wait_and_refresh(stores, twitch, 1540) == [(1800, 3600)]
    assert wait_and_refresh(stores, twitch, 1800) == [(3600, 5400)]
    assert spans(due_chunks(stores)) == [(0, 1800)]
    assert not unpublished.is_publishing_due(stores.control, 600)  # which would cost a run for each chunk

    twitch.go_offline(channel)
    assert poll_and_refresh(stores) == []
    assert (chunks.open_and_due(stores.control), spans(due_chunks(stores))) == ([], [(0, 1800), (1800, 3600)])
    assert not is_due_after(stores, 86_400)
    assert catalog(stores) == []


def test_a_chunk_that_nobody_follows_reaches_the_backlog_soon_after_its_end(stores, twitch, channel):
    twitch.go_live(channel, started_ago=1640)
    assert poll_and_refresh(stores) == [(0, 1800), (1800, 3600)]
    assert [is_due_after(stores, seconds) for seconds in (290, 330)] == [False, True]
    wait_and_refresh(stores, twitch, 330)
    assert (spans(due_chunks(stores)), is_due_after(stores, 1000)) == ([(0, 1800)], False)


def test_other_games_are_skipped(stores, twitch, channel):
    twitch.go_live(channel, game=CHATTING, started_ago=400)
    twitch.change_game(channel, BAZAAR)
    twitch.clock.advance(100)
    twitch.change_game(channel, CHATTING)
    twitch.clock.advance(5)
    assert poll_and_refresh(stores) == [(400, 500)]
    assert wait_and_refresh(stores, twitch, 900) == []
    twitch.change_game(channel, BAZAAR)
    assert poll_and_refresh(stores) + wait_and_refresh(stores, twitch, 20) == [(1405, 1800)]


def test_a_vod_listed_late_is_found_without_another_event(stores, twitch, channel):
    twitch.go_live(channel, listed_after=500)
    assert poll_and_refresh(stores) == []
    assert wait_and_refresh(stores, twitch, 501) == [(0, 1800)]


def test_a_stream_without_a_vod_is_named_and_refreshed_ever_less_often(stores, twitch, channel):
    twitch.go_live(channel, store_vod=False)
    poll_and_refresh(stores)
    assert (is_due_after(stores, 5), streamers.live_without_vod(stores.control)) == (True, [])
    for _ in range(8):
        assert wait_and_refresh(stores, twitch, 300) == []
    assert [is_due_after(stores, seconds) for seconds in (240, 300)] == [False, True]
    with open_console(stores.home) as console:
        assert "Live without a VOD, so not scanned streamer" in console.words("/")
    twitch.go_offline(channel)
    poll_and_refresh(stores)
    assert not is_due_after(stores, 86_400)


@pytest.mark.parametrize("same_stream_id", [False, True])
def test_a_restart_finishes_the_old_vod_and_follows_the_new(stores, twitch, channel, same_stream_id):
    old = twitch.go_live(channel, started_ago=200)
    poll_and_refresh(stores)
    new = twitch.restart(channel, same_stream_id=same_stream_id)
    streamers.call_for_refresh(stores.control, channel.id)  # as the live run does when a playlist ends
    wait_and_refresh(stores, twitch, 20)
    assert (due_chunks(stores), chunks.open_and_due(stores.control)) == (
        [f"{old.id}_000000_001800"],
        [f"{new.id}_000000_001800"],
    )


def test_a_failing_poll_is_a_problem_but_stops_no_stream(stores, twitch, channel):
    vod = twitch.go_live(channel, started_ago=100)
    poll_and_refresh(stores)
    sweep(stores, "requested")
    twitch.faults.add(host="api.twitch.tv", path="/streams", status=500)
    live.poll_and_note(stores)
    assert column(stores.control, "select key from control.incidents") == ["lookups_failing:streams"]
    assert wait_and_refresh(stores, twitch, 1540) == [(1800, 3600)]
    assert column(stores.control, "select vod_id from control.check_requests") == [vod.id]


def test_a_channel_is_refreshed_again_while_twitch_calls_its_ended_vod_recording(stores, twitch, channel):
    twitch.go_live(channel, started_ago=200)
    poll_and_refresh(stores)
    assert not is_due_after(stores, 300)
    attempt(stores, chunks.open_and_due(stores.control)[0], end=200, video_seconds=200)
    assert is_due_after(stores, 300)


@pytest.mark.parametrize(("host", "path"), [("api.twitch.tv", "/videos"), ("gql.twitch.tv", "/gql")])
def test_a_failed_refresh_is_repeated_soon(stores, twitch, channel, host, path):
    twitch.go_live(channel, started_ago=420)
    live.poll_streams(stores)
    twitch.faults.add(host=host, path=path, status=500)
    assert refresh(stores) == []
    twitch.faults.clear()
    assert wait_and_refresh(stores, twitch, 5) == [(0, 1800)]


def test_a_vod_that_stops_growing_is_finished_whatever_twitch_says(stores, twitch, channel):
    twitch.go_live(channel, started_ago=200)
    poll_and_refresh(stores)
    stores.control.execute("update control.vods set grown_at = now() - interval '16 minutes'")
    streamers.call_for_refresh(stores.control, channel.id)
    refresh(stores)
    [key] = due_chunks(stores)
    attempt(stores, key, gaps=(Gap(start=200, end=1800, reason=NOT_RECORDED_YET),))
    assert row_of(stores, "chunks", chunk_key=key)["state"] == "done"


def test_a_vod_that_goes_on_after_it_seemed_to_end_is_followed_again(stores, twitch, channel):
    twitch.go_live(channel, started_ago=200)
    poll_and_refresh(stores)
    [key] = chunks.open_and_due(stores.control)
    attempt(stores, key, end=200, video_seconds=200)
    assert chunks.open_and_due(stores.control) == []
    streamers.call_for_refresh(stores.control, channel.id)
    wait_and_refresh(stores, twitch, 60)
    assert chunks.open_and_due(stores.control) == [key]


def test_a_vod_deleted_while_recording_is_let_go(stores, twitch, channel):
    vod = twitch.go_live(channel, started_ago=100)
    poll_and_refresh(stores)
    twitch.delete_vod(vod)
    assert wait_and_refresh(stores, twitch, 1800) == []
    assert column(stores.control, "select vod_id from control.check_requests") == [vod.id]


def test_an_event_during_a_refresh_is_not_cancelled_by_it(stores, channel):
    channels.begin_listing(stores.control, channel.id)
    streamers.call_for_refresh(stores.control, channel.id)
    channels.end_listing(stores.control, channel.id, timedelta(days=1), in_full=False)
    assert live.due_for_refresh(stores.control) == [channel.id]
    refresh(stores)
    assert live.due_for_refresh(stores.control) == []


def test_a_streamer_is_listed_as_live_before_any_scan(stores, twitch, channel):
    twitch.go_live(channel, started_ago=30)
    poll_and_refresh(stores)
    sweep(stores, "requested")
    model_and_publish(stores)
    with open_search_database(stores.home) as search:
        assert [row["login"] for row in search.rpc("list_streamers", {"live_only": True})] == ["streamer"]


def test_subscriptions_follow_the_vetted_list(stores, twitch, channel, webhook):
    assert (reconcile_subscriptions(stores), are_subscriptions_stale(stores)) == (None, False)
    stores.home.values["TWITCH_EVENTSUB_CALLBACK"] = webhook.url
    assert are_subscriptions_stale(stores)
    assert (reconcile_subscriptions(stores).created, are_subscriptions_stale(stores)) == (3, False)

    streamers.unvet(stores.control, channel.id)
    assert are_subscriptions_stale(stores)
    assert reconcile_subscriptions(stores).deleted == 3
