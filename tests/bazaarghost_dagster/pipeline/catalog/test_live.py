from contextlib import suppress

import pytest

from bazaarghost_dagster.demo.double import BAZAAR, CHATTING
from bazaarghost_dagster.pipeline.catalog import live, vetting
from bazaarghost_dagster.pipeline.catalog.chunks import plan_chunks
from bazaarghost_dagster.pipeline.catalog.segments import find_segments
from bazaarghost_dagster.pipeline.catalog.subscriptions import reconcile_subscriptions
from bazaarghost_dagster.platforms.twitch.errors import TwitchError
from bazaarghost_dagster.stores.control.database import column
from tests.support.pipeline import catalog, row_of, seconds_from_now, vet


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
    due = live.begin_looks(stores.control)
    with suppress(TwitchError):
        live.look(stores, due)
        find_segments(stores, due, recent_only=True)
        planned = plan_chunks(stores, due)
        live.settle(stores.control, due)
        return sorted((key.start, key.end) for key in planned)
    return []


def poll_and_look(stores):
    live.poll(stores)
    return look(stores)


def next_look(stores):
    moment = row_of(stores, "streamers", login="streamer")["look_at"]
    return moment and seconds_from_now(moment)


def wait_and_look(stores, twitch, seconds):
    twitch.clock.advance(seconds)
    stores.control.execute("update control.streamers set look_at = look_at - make_interval(secs => %s)", [seconds])
    return look(stores)


def test_an_offline_channel_is_left_alone(stores, channel):
    live.poll(stores)
    assert next_look(stores) is None


def test_each_window_is_planned_once_recorded_and_offline_plans_the_tail(stores, twitch, channel):
    twitch.go_live(channel, started_ago=100)
    assert poll_and_look(stores) == []
    assert 290 < next_look(stores) <= 320
    assert wait_and_look(stores, twitch, 320) == [(0, 300)]
    assert wait_and_look(stores, twitch, 300) == [(300, 600)]
    twitch.go_offline(channel)
    assert poll_and_look(stores) == [(600, 720)]
    assert next_look(stores) is None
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
    assert next_look(stores) <= 5
    for _ in range(8):
        assert wait_and_look(stores, twitch, 300) == []
    assert 240 < next_look(stores) <= 300
    twitch.go_offline(channel)
    poll_and_look(stores)
    assert next_look(stores) is None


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
    live.poll(stores)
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
    vet(stores, channel)
    due = live.begin_looks(stores.control)
    vet(stores, channel)
    live.settle(stores.control, due)
    assert live.is_look_due(stores.control)


def test_subscriptions_follow_the_vetted_list(stores, twitch, channel, webhook):
    assert reconcile_subscriptions(stores) is None
    stores.home.values["TWITCH_EVENTSUB_CALLBACK"] = webhook.url
    assert reconcile_subscriptions(stores).created == 3
    vetting.unvet(stores.control, channel.id)
    assert reconcile_subscriptions(stores).deleted == 3
