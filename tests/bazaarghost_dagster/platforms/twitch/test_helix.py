import json
from datetime import UTC, datetime, timedelta

import pytest

from bazaarghost_dagster.demo.double import BAZAAR, CHATTING
from bazaarghost_dagster.platforms.base import PlatformError

API = "api.twitch.tv"
NEWEST = datetime(2026, 3, 1, tzinfo=UTC)


def live_channels(twitch, count):
    channels = [twitch.add_channel(f"channel{number}") for number in range(count)]
    for channel in channels:
        twitch.go_live(channel, store_vod=False)
    return [channel.id for channel in channels]


def hourly_vods(twitch, channel, count):
    return [twitch.add_vod(channel, created_at=NEWEST - timedelta(hours=age)).id for age in range(count)]


def test_resolves_the_game_by_its_exact_name(helix):
    assert helix.game_id("The Bazaar") == BAZAAR.id
    with pytest.raises(PlatformError, match="no game named 'Bazaar': TWITCH_GAME_NAME"):
        helix.game_id("Bazaar")


def test_users_are_batched_and_each_comes_once(twitch, helix):
    channels = [twitch.add_channel(f"Channel{number}") for number in range(230)]
    twitch.ban(channels[-1])
    twitch.rename(channels[0], "Renamed")
    users = helix.users(ids=[channel.id for channel in channels], logins=["renamed", "channel0", "nobody"])
    assert [user.id for user in users] == [channel.id for channel in channels[:-1]]
    assert (users[0].login, users[0].display_name) == ("renamed", "Renamed")


def test_asking_for_nothing_makes_no_call(twitch, helix):
    assert helix.users() == helix.streams(user_ids=[]) == helix.videos([]) == []
    assert twitch.requests() == []


@pytest.mark.parametrize(
    "quirk",
    [("longest_page", 30), ("empty_last_page", True), ("stream_drift", -5), ("invalid_cursors", 1)],
    ids=["short pages", "empty last page", "repeats", "a refused cursor"],
)
def test_streams_of_a_game_come_once_each(twitch, helix, quirk):
    ids = live_channels(twitch, 210)
    twitch.go_live(twitch.add_channel("talker"), game=CHATTING)
    setattr(twitch.quirks, *quirk)
    assert sorted(stream.user_id for stream in helix.streams(game_id=BAZAAR.id)) == ids


def test_discovery_keeps_what_it_has_when_cursors_keep_failing(twitch, helix):
    live_channels(twitch, 120)
    twitch.quirks.invalid_cursors = 99
    assert len(helix.streams(game_id=BAZAAR.id)) == 100


def test_named_streams_are_never_skipped_by_drifting_pages(twitch, helix):
    ids = live_channels(twitch, 150)
    twitch.quirks.longest_page, twitch.quirks.stream_drift = 30, 5
    offline = twitch.add_channel("offline").id
    assert sorted(stream.user_id for stream in helix.streams(user_ids=[offline, *ids])) == ids


@pytest.mark.parametrize(("cursor", "expected"), [(True, 500), (False, 100)], ids=["cursor", "no cursor"])
def test_videos_of_a_game_take_all_that_helix_gives(twitch, helix, cursor, expected):
    hourly_vods(twitch, twitch.add_channel("a"), 520)
    twitch.quirks.game_videos_have_cursor = cursor
    assert len(helix.videos_of_game(BAZAAR.id)) == expected


def test_videos_of_a_user_are_uncapped_archives_newest_first(twitch, helix):
    channel = twitch.add_channel("a")
    ids = hourly_vods(twitch, channel, 620)
    twitch.add_vod(channel, type="highlight")
    twitch.quirks.invalid_cursors = 1
    assert [video.id for video in helix.videos_of_user(channel.id)] == ids


def test_since_stops_the_walk_early(twitch, helix):
    channel = twitch.add_channel("a")
    ids = hourly_vods(twitch, channel, 250)
    assert [video.id for video in helix.videos_of_user(channel.id, since=NEWEST - timedelta(hours=2))] == ids[:3]
    assert len(twitch.requests(API)) == 1


def test_an_incomplete_list_of_a_users_videos_is_a_failure(twitch, helix):
    channel = twitch.add_channel("a")
    hourly_vods(twitch, channel, 101)
    twitch.quirks.invalid_cursors = 2
    with pytest.raises(PlatformError, match="refused its own cursor"):
        helix.videos_of_user(channel.id)


def test_a_cursor_that_leads_to_itself_ends_the_walk(twitch, helix, raw):
    channel = twitch.add_channel("a")
    hourly_vods(twitch, channel, 1)
    helix.videos_of_user(channel.id)
    page = raw.get(f"/{API}/helix/videos?user_id={channel.id}", headers=twitch.requests(API)[0].headers).json()
    twitch.faults.add(host=API, status=200, body=json.dumps({**page, "pagination": {"cursor": "same"}}))
    with pytest.raises(PlatformError, match="never reaches a last page"):
        helix.videos_of_user(channel.id)


@pytest.mark.parametrize("seconds", [0, 45, 201, 3600, 29302, 47 * 3600 + 5])
def test_durations_become_seconds(twitch, helix, seconds):
    vod = twitch.add_vod(twitch.add_channel("a"), duration=seconds)
    (video,) = helix.videos([vod.id])
    assert (video.duration, video.created_at, video.stream_id) == (seconds, vod.created_at, vod.stream_id)


@pytest.mark.parametrize("with_404", [True, False], ids=["404", "empty list"])
def test_videos_by_id_leave_out_what_is_gone(twitch, helix, with_404):
    ids = hourly_vods(twitch, twitch.add_channel("a"), 120)
    twitch.quirks.unknown_videos_give_404 = with_404
    assert [video.id for video in helix.videos([*map(str, range(150)), *ids])] == ids


@pytest.mark.parametrize(
    "fault",
    [
        {"status": 404, "body": "<html>Not found</html>"},
        {"status": 200},
        {"status": 200, "body": "{}"},
        {"status": 500},
    ],
    ids=["a proxy's 404", "error page", "no data", "500"],
)
def test_a_doubtful_reply_never_reads_as_gone(twitch, helix, fault):
    twitch.faults.add(host=API, **fault)
    with pytest.raises(PlatformError, match="Helix GET /videos answered"):
        helix.videos(["1"])


def test_an_unexpected_shape_names_the_field(twitch, helix):
    twitch.faults.add(host=API, status=200, body='{"data": [{"id": "7"}]}')
    with pytest.raises(PlatformError, match=r"GET /users answered in a shape we do not expect, at data\.0\.login"):
        helix.users(ids=["7"])
