import json

import pytest
from streamlink.plugins.twitch import TwitchAPI

from bazaarghost_dagster.demo.double import BAZAAR, CHATTING
from bazaarghost_dagster.platforms.base import PlatformError
from bazaarghost_dagster.platforms.twitch.gql import Gql
from bazaarghost_dagster.platforms.twitch.models import Chapter
from sfot.media.twitch_playback import WEB_PLAYER_HEADERS
from tests.support.twitch import settings_for

MANY = [(minute * 60, (BAZAAR, CHATTING)[minute % 2]) for minute in range(60)]


@pytest.fixture
def gql(twitch, no_pauses):
    with Gql(settings_for(twitch, TWITCH_CLIENT_ID="", TWITCH_CLIENT_SECRET="")) as client:
        yield client


@pytest.fixture
def channel(twitch):
    return twitch.add_channel("Ana", broadcaster_type="partner")


def test_uses_the_client_id_that_streamlink_keeps_current():
    assert WEB_PLAYER_HEADERS["Client-ID"] == TwitchAPI.CLIENT_ID


def test_describes_a_vod_and_its_owner(twitch, gql, channel):
    vod = twitch.add_vod(channel, duration=7200, title="Day 9", chapters=[(0, CHATTING), (900.5, BAZAAR)])
    video = gql.video(vod.id)
    assert (video.title, video.created_at, video.length, video.recording) == ("Day 9", vod.created_at, 7200, False)
    assert (video.owner.id, video.owner.login, video.owner.broadcaster_type) == (channel.id, "ana", "partner")
    assert video.chapters == [Chapter(0, *CHATTING), Chapter(900.5, *BAZAAR)]


@pytest.mark.parametrize("game", [BAZAAR, None], ids=["a game", "no category"])
def test_no_chapters_mean_one_game_throughout(twitch, gql, channel, game):
    assert gql.video(twitch.add_vod(channel, game=game).id).chapters == [Chapter(0, *(game or (None, None)))]


def test_a_live_vod_gains_chapters(twitch, gql, channel):
    twitch.clock.freeze()
    vod = twitch.go_live(channel, started_ago=300)
    twitch.change_game(channel, CHATTING)
    video = gql.video(vod.id)
    assert (video.recording, video.chapters) == (True, [Chapter(0, *BAZAAR), Chapter(300, *CHATTING)])


def test_an_unknown_vod_is_none(gql):
    assert gql.video("2999999999") is None


@pytest.mark.parametrize("cursors", [True, False], ids=["by cursor", "by one large page"])
def test_reads_every_chapter(twitch, gql, channel, cursors):
    twitch.quirks.chapters_have_cursor, twitch.quirks.longest_chapter_page = cursors, 100
    chapters = gql.video(twitch.add_vod(channel, chapters=MANY).id).chapters
    assert chapters == [Chapter(start, *game) for start, game in MANY]


def test_chapters_out_of_reach_are_a_failure(twitch, gql, channel):
    twitch.quirks.chapters_have_cursor = False
    with pytest.raises(PlatformError, match="more than 25 chapters"):
        gql.video(twitch.add_vod(channel, chapters=MANY).id)


def test_a_failed_second_page_is_a_failure(twitch, gql, channel):
    twitch.faults.add(body_contains='"25"')
    with pytest.raises(PlatformError, match="HTTP 503"):
        gql.video(twitch.add_vod(channel, chapters=MANY).id)


def test_an_error_in_the_chapters_alone_leaves_the_first_game(twitch, gql, channel):
    vod = twitch.add_vod(channel, chapters=[(0, CHATTING), (900, BAZAAR)])
    vod.chapters_fail = True
    video = gql.video(vod.id)
    assert (video.has_chapters, video.chapters) == (False, [Chapter(0, *CHATTING)])


@pytest.mark.parametrize(
    "reply",
    [
        {"data": {"video": None}, "errors": [{"message": "failed integrity check"}]},
        {"data": None},
        {"data": {}},
    ],
    ids=["null video with errors", "null data", "no video field"],
)
def test_doubtful_nulls_are_failures(twitch, gql, reply):
    twitch.faults.add(status=200, body=json.dumps(reply))
    with pytest.raises(PlatformError):
        gql.video("1")
