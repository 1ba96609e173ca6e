from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from bazaarghost_dagster.demo.double import BAZAAR, CHATTING
from bazaarghost_dagster.pipeline.catalog import live
from bazaarghost_dagster.pipeline.catalog.chunks import plan_chunks
from bazaarghost_dagster.pipeline.catalog.segments import find_segments
from bazaarghost_dagster.pipeline.catalog.subscriptions import are_subscriptions_stale, reconcile_subscriptions
from bazaarghost_dagster.pipeline.catalog.vods import list_vods
from bazaarghost_dagster.platforms.twitch.errors import TwitchError
from bazaarghost_dagster.stores.control import inbox, streamers
from bazaarghost_dagster.stores.control.database import column
from tests.support.pipeline import catalog, vet


@pytest.fixture
def channel(stores, twitch):
    stores.home.values.update(BAZAARGHOST_WINDOW_MINUTES="5", BAZAARGHOST_LIVE_MARGIN_SECONDS="120")
    twitch.clock.freeze()
    channel = twitch.add_channel("streamer")
    vet(stores, channel)
    assert look(stores) == []
    return channel


def look(stores):
    """What the sensor's run does for the channels that are due. Returns the new chunks' spans."""
    if due := live.due_for_look(stores.control):
        with suppress(TwitchError):
            live.refresh_streams(stores, due)
            list_vods(stores, due, datetime.now(UTC) - timedelta(days=live.RECENT_DAYS))
            find_segments(stores, due)
            return sorted((key.start, key.end) for key in plan_chunks(stores, due))
    return []


def poll_and_look(stores):
    live.refresh_streams(stores)
    return look(stores)


def let_time_pass(stores, seconds):
    ago = {"ago": timedelta(seconds=seconds)}
    stores.control.execute(
        "update control.streamers "
        "set vetted_at = vetted_at - %(ago)s, look_at = look_at - %(ago)s, listed_at = listed_at - %(ago)s",
        ago,
    )
    stores.control.execute("update control.vods set window_due_at = window_due_at - %(ago)s", ago)


def is_due_after(stores, seconds):
    with stores.control.transaction(force_rollback=True):
        let_time_pass(stores, seconds)
        return bool(live.due_for_look(stores.control))


def wait_and_look(stores, twitch, seconds):
    twitch.clock.advance(seconds)
    let_time_pass(stores, seconds)
    return look(stores)


def test_an_offline_channel_is_left_alone(stores, channel):
    live.refresh_streams(stores)
    assert not is_due_after(stores, 86_400)


def test_each_window_is_planned_once_recorded_and_offline_plans_the_tail(stores, twitch, channel):
    twitch.go_live(channel, started_ago=100)
    assert poll_and_look(stores) == []
    assert [is_due_after(stores, seconds) for seconds in (280, 320)] == [False, True]
    assert wait_and_look(stores, twitch, 320) == [(0, 300)]
    assert wait_and_look(stores, twitch, 300) == [(300, 600)]
    twitch.go_offline(channel)
    assert poll_and_look(stores) == [(600, 720)]
    assert not is_due_after(stores, 86_400)
    assert set(column(stores.control, "select lane from control.chunks")) == {"live"}
    assert catalog(stores) == []


def test_other_games_are_skipped(stores, twitch, channel):
    twitch.go_live(channel, game=CHATTING, started_ago=400)
    twitch.change_game(channel, BAZAAR)
    twitch.clock.advance(100)
    twitch.change_game(channel, CHATTING)
    twitch.clock.advance(5)
    assert poll_and_look(stores) == []
    assert wait_and_look(stores, twitch, 120) == [(400, 500)]
    assert wait_and_look(stores, twitch, 900) == []


def test_a_vod_listed_late_is_found_without_another_event(stores, twitch, channel):
    twitch.go_live(channel, listed_after=500)
    assert poll_and_look(stores) == []
    assert wait_and_look(stores, twitch, 501) == [(0, 300)]


def test_a_stream_without_a_vod_is_looked_at_ever_less_often(stores, twitch, channel):
    twitch.go_live(channel, store_vod=False)
    poll_and_look(stores)
    assert is_due_after(stores, 5)
    for _ in range(8):
        assert wait_and_look(stores, twitch, 300) == []
    assert [is_due_after(stores, seconds) for seconds in (240, 300)] == [False, True]
    twitch.go_offline(channel)
    poll_and_look(stores)
    assert not is_due_after(stores, 86_400)


@pytest.mark.parametrize("same_stream_id", [False, True])
def test_a_restart_finishes_the_old_vod_and_follows_the_new(stores, twitch, channel, same_stream_id):
    old = twitch.go_live(channel, started_ago=200)
    poll_and_look(stores)
    new = twitch.restart(channel, same_stream_id=same_stream_id)
    wait_and_look(stores, twitch, 220)
    wait_and_look(stores, twitch, 200)
    keys = column(stores.control, "select chunk_key from control.chunks order by 1")
    assert keys == [f"{old.id}_000000_000200", f"{new.id}_000000_000300"]


def test_a_status_that_lags_behind_the_end_still_gives_the_tail(stores, twitch, channel):
    twitch.go_live(channel, started_ago=200)
    poll_and_look(stores)
    twitch.quirks.stream_status_lag_seconds = 900
    twitch.go_offline(channel)
    assert wait_and_look(stores, twitch, 220) == [(0, 200)]


@pytest.mark.parametrize(
    ("host", "path"), [("api.twitch.tv", "/streams"), ("api.twitch.tv", "/videos"), ("gql.twitch.tv", "/gql")]
)
def test_a_failed_look_is_repeated_soon(stores, twitch, channel, host, path):
    twitch.go_live(channel, started_ago=420)
    live.refresh_streams(stores)
    twitch.faults.add(host=host, path=path, status=500)
    assert look(stores) == []
    twitch.faults.clear()
    assert wait_and_look(stores, twitch, 5) == [(0, 300)]


def test_a_vod_that_stops_growing_is_finished_whatever_twitch_says(stores, twitch, channel):
    twitch.go_live(channel, started_ago=200)
    poll_and_look(stores)
    stores.control.execute("update control.vods set grown_at = now() - interval '16 minutes'")
    stores.control.execute("update control.streamers set look_at = now()")
    assert look(stores) == [(0, 200)]


def test_a_vod_deleted_while_recording_is_let_go(stores, twitch, channel):
    vod = twitch.go_live(channel, started_ago=100)
    poll_and_look(stores)
    twitch.delete_vod(vod)
    assert wait_and_look(stores, twitch, 320) == []
    assert column(stores.control, "select vod_id from control.check_requests") == [vod.id]


def test_an_event_during_a_look_is_not_cancelled_by_it(stores, channel):
    live.refresh_streams(stores, [channel.id])
    inbox.store(stores.control, inbox.Message("1", "notification", "channel.update", channel.id, None))
    list_vods(stores, [channel.id])
    assert live.due_for_look(stores.control) == [channel.id]
    look(stores)
    assert live.due_for_look(stores.control) == []


def test_subscriptions_follow_the_vetted_list_and_revocations(stores, twitch, channel, webhook):
    assert (reconcile_subscriptions(stores), are_subscriptions_stale(stores)) == (None, False)
    stores.home.values["TWITCH_EVENTSUB_CALLBACK"] = webhook.url
    assert are_subscriptions_stale(stores)
    assert (reconcile_subscriptions(stores).created, are_subscriptions_stale(stores)) == (3, False)

    inbox.store(stores.control, inbox.Message("1", "revocation", "stream.online", channel.id, "user_removed"))
    look(stores)
    assert are_subscriptions_stale(stores)
    assert column(stores.control, "select key from control.incidents") == ["subscription_revoked"]
    reconcile_subscriptions(stores)

    streamers.unvet(stores.control, channel.id)
    assert are_subscriptions_stale(stores)
    assert reconcile_subscriptions(stores).deleted == 3
