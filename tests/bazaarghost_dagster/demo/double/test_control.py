import pytest

from bazaarghost_dagster.base.errors import AlreadyInUse
from bazaarghost_dagster.demo.double import TwitchDouble


@pytest.fixture
def channel(twitch):
    twitch.clock.freeze()
    return twitch.add_channel("ana")


def test_a_vod_can_be_listed_late_or_never(twitch, helix, channel):
    vod = twitch.go_live(channel, listed_after=120)
    assert twitch.go_live(twitch.add_channel("bo"), store_vod=False) is None
    assert helix.videos_of_user(channel.id) == []
    twitch.clock.advance(120)
    (video,), (stream,) = helix.videos_of_user(channel.id), helix.streams(user_ids=[channel.id])
    assert (video.id, video.stream_id, video.duration) == (vod.id, stream.id, 120)


@pytest.mark.parametrize("same", [True, False], ids=["same stream id", "new stream id"])
def test_a_restart_ends_one_vod_and_begins_another(twitch, helix, channel, same):
    twitch.go_live(channel, started_ago=300)
    twitch.restart(channel, same_stream_id=same)
    twitch.clock.advance(40)
    second, first = helix.videos_of_user(channel.id)
    assert (first.duration, second.duration, first.stream_id == second.stream_id) == (300, 40, same)


def test_stream_status_can_trail_in_both_directions(twitch, helix, channel):
    twitch.quirks.stream_status_lag_seconds = 60
    seen = []
    for step in (twitch.go_live, twitch.go_offline):
        step(channel)
        seen.append(len(helix.streams(user_ids=[channel.id])))
        twitch.clock.advance(61)
        seen.append(len(helix.streams(user_ids=[channel.id])))
    assert seen == [0, 1, 1, 0]


def test_a_finished_length_can_read_zero(twitch, helix, channel):
    twitch.quirks.finished_length_reads_zero = True
    vod = twitch.go_live(channel, started_ago=300)
    twitch.go_offline(channel)
    assert helix.videos([vod.id])[0].duration == 0


def test_an_empty_list_can_hide_vods_that_resolve_until_they_expire(twitch, helix, channel):
    vod = twitch.add_vod(channel)
    channel.lists_videos, twitch.quirks.vods_expire = False, True
    assert (len(helix.videos_of_user(channel.id)), len(helix.videos([vod.id]))) == (0, 1)
    twitch.clock.advance(14 * 86_400)
    assert helix.videos([vod.id]) == []


def test_the_clock_resumes_from_where_it_stood(twitch):
    twitch.clock.freeze()
    twitch.clock.advance(3600)
    stood = twitch.clock.now()
    assert twitch.clock.now() == stood
    twitch.clock.resume()
    assert 0 <= (twitch.clock.now() - stood).total_seconds() < 60


def test_a_port_is_refused_while_taken_and_free_once_closed():
    with TwitchDouble() as first:
        port = int(first.base_url.rpartition(":")[2])
        with pytest.raises(AlreadyInUse):
            TwitchDouble(port)
    with TwitchDouble(port) as second:
        assert second.base_url == first.base_url
