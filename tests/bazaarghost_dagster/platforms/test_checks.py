import json
from collections import namedtuple

import pytest

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import free_port
from bazaarghost_dagster.platforms import base
from bazaarghost_dagster.platforms.registry import platform_named

API, GQL, USHER, YOUTUBE = "api.twitch.tv", "gql.twitch.tv", "usher.ttvnw.net", "www.youtube.com"
VideoRef = namedtuple("VideoRef", "vod_id platform source")
ANONYMOUS = {"TWITCH_CLIENT_ID": "", "TWITCH_CLIENT_SECRET": ""}
TROUBLE = {
    "429": {"status": 429, "headers": {}},
    "503": {"status": 503},
    "401": {"status": 401},
    "error page": {"status": 200},
    "hang-up": {"hang_up": True},
}
troubles = pytest.mark.parametrize("fault", TROUBLE.values(), ids=TROUBLE)


@pytest.fixture
def check(twitch, tmp_path, no_pauses):
    def check_videos(videos, **keys):
        home, verdicts = Home(tmp_path, {**twitch.environment(), **keys}), []
        for name in {video.platform for video in videos}:
            verdicts += platform_named(home, name).check({v.vod_id: v.source for v in videos if v.platform == name})
        assert len(verdicts) == len(videos)
        by_id = {verdict.vod_id: verdict for verdict in verdicts}
        return [by_id[video.vod_id] for video in videos]

    return check_videos


@pytest.fixture
def vods(twitch, vod_folder):
    """A public VOD, a subscriber-only one and a deleted one."""
    channel = twitch.add_channel("ana")
    made = [twitch.add_vod(channel, vod_folder, subscriber_only=number == 1) for number in range(3)]
    twitch.delete_vod(made[2])
    return made


def on_twitch(vods):
    return [VideoRef(vod.id, "twitch", vod.url) for vod in vods]


def states(verdicts):
    return [verdict.state for verdict in verdicts]


@pytest.mark.parametrize("keys", [{}, ANONYMOUS], ids=["helix", "no credentials"])
@pytest.mark.parametrize("code", ["vod_manifest_restricted", "unauthorized_entitlements"])
def test_twitch_public_restricted_and_gone(twitch, check, vods, keys, code):
    twitch.quirks.restricted_code = code
    verdicts = check(on_twitch(vods), **keys)
    assert states(verdicts) == ["available", "unavailable", "unavailable"]
    assert "subscriber-only" in verdicts[1].reason
    assert len(twitch.requests(USHER)) == 1


def test_a_restored_vod_is_available_again(twitch, check, vods):
    twitch.restore_vod(vods[2])
    assert states(check(on_twitch(vods[2:]))) == ["available"]


@troubles
def test_trouble_with_helix_is_unknown(twitch, check, vods, fault):
    twitch.faults.add(host=API, **fault)
    verdicts = check(on_twitch(vods))
    assert states(verdicts) == ["unknown"] * 3
    assert {verdict.auth_failed for verdict in verdicts} == {fault.get("status") == 401}


@troubles
def test_a_failed_playback_check_neither_hides_nor_revives(twitch, check, vods, fault):
    twitch.faults.add(host=GQL, **fault)
    verdicts = check(on_twitch(vods))
    assert states(verdicts) == ["unknown", "unknown", "unavailable"]
    assert not any(verdict.auth_failed for verdict in verdicts)
    assert states(check(on_twitch(vods), **ANONYMOUS)) == ["unknown"] * 3


@pytest.mark.parametrize("status", [200, 403, 404, 503])
def test_only_ushers_own_word_makes_a_vod_subscriber_only(twitch, check, vods, status):
    twitch.faults.add(host=USHER, status=status)
    assert states(check(on_twitch(vods[:2]))) == ["available", "unknown"]


@pytest.mark.parametrize(
    ("reply", "keys", "state"),
    [
        ({"data": {"video": {"id": "1"}, "videoPlaybackAccessToken": None}}, ANONYMOUS, "unknown"),
        ({"data": {"video": None}, "errors": [{"message": "service timeout"}]}, ANONYMOUS, "unknown"),
        ({"data": {"video": None}}, {}, "unknown"),
    ],
    ids=["null token", "null video with errors", "helix disagrees"],
)
def test_doubtful_gql_replies(twitch, check, vods, reply, keys, state):
    twitch.faults.add(host=GQL, status=200, body=json.dumps([reply]))
    assert states(check(on_twitch(vods[:1]), **keys)) == [state]


def test_one_failed_answer_in_a_batch_spares_the_others(twitch, check, vods):
    token_error = {"message": "service error", "path": ["videoPlaybackAccessToken"]}
    replies = [{"data": {"video": video}, "errors": [token_error]} for video in ({"id": "1"}, None)]
    twitch.faults.add(host=GQL, status=200, body=json.dumps(replies))
    assert states(check(on_twitch(vods[:2]), **ANONYMOUS)) == ["unknown", "unavailable"]


def test_a_token_that_does_not_say_is_put_to_usher(twitch, check, vods):
    reply = {"data": {"video": {"id": "1"}, "videoPlaybackAccessToken": {"value": "{}", "signature": "s"}}}
    twitch.faults.add(host=GQL, status=200, body=json.dumps([reply]))
    usher = twitch.faults.add(host=USHER, status=200, body="#EXTM3U\n")
    assert (states(check(on_twitch(vods[:1]))), usher.hits) == (["available"], 1)


def test_many_vods_take_few_calls(twitch, check):
    channel = twitch.add_channel("ana")
    assert states(check(on_twitch([twitch.add_vod(channel) for _ in range(150)]))) == ["available"] * 150
    assert [len(twitch.requests(host)) for host in (API, GQL, USHER)] == [2, 6, 0]


def test_wrong_credentials_are_tried_once(twitch, check):
    verdicts = check([VideoRef(str(number), "twitch", "") for number in range(500)], TWITCH_CLIENT_SECRET="wrong")
    assert all(verdict.auth_failed and verdict.state == "unknown" for verdict in verdicts)
    assert len(twitch.requests()) == 1


def test_gives_up_on_a_dead_service_but_not_on_the_others(twitch, check, vods, monkeypatch):
    monkeypatch.setattr(base, "TIMEOUT_SECONDS", 0.6)
    silent = twitch.faults.add(host=YOUTUBE, delay=30)
    down = twitch.faults.add(host=API)
    videos = [VideoRef(str(number), "twitch", "") for number in range(1000)]
    videos += [VideoRef(f"y{number}", "youtube", "https://youtu.be/dQw4w9WgXcQ") for number in range(50)]
    verdicts = check([*videos, VideoRef("h", "hls", twitch.hls_url(vods[0]))])
    assert states(verdicts) == ["unknown"] * 1050 + ["available"]
    assert (down.hits, silent.hits) == (6, 3)


@pytest.mark.parametrize(
    ("state", "expected"),
    [("public", "available"), ("no_embed", "available"), ("private", "unavailable"), ("removed", "unavailable")],
)
def test_youtube(twitch, check, state, expected):
    assert states(check([VideoRef("y", "youtube", twitch.add_youtube_video("dQw4w9WgXcQ", state))])) == [expected]


@pytest.mark.parametrize(
    "fault",
    [*TROUBLE.values(), {"status": 404}, {"status": 200, "body": "Unauthorized"}, {"status": 400, "body": "Bad"}],
    ids=[*TROUBLE, "a proxy's 404", "text under 200", "400"],
)
def test_trouble_with_youtube_is_unknown(twitch, check, fault):
    twitch.faults.add(**fault)
    assert states(check([VideoRef("y", "youtube", twitch.add_youtube_video("dQw4w9WgXcQ"))])) == ["unknown"]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"status": None}, "available"),
        ({"status": 200, "body": "\ufeff#EXTM3U\n" + "#\n" * 100_000}, "available"),
        *(({"status": status}, "unavailable") for status in (403, 404, 410)),
        ({"status": 403, "body": "<html>Checking your browser</html>"}, "unknown"),
        ({"status": 302, "headers": {"Location": "master.m3u8"}}, "unknown"),
        ({"status": 302, "headers": {"Location": "master.m3u8"}, "count": 1}, "available"),
        *((fault, "unknown") for fault in TROUBLE.values()),
    ],
    ids=["served", "large", "missing object", "404", "410", "firewall", "redirect loop", "redirect", *TROUBLE],
)
def test_hls(twitch, check, vods, fault, expected):
    twitch.faults.add(**fault)
    (verdict,) = check([VideoRef("h", "hls", f"{twitch.hls_url(vods[0])}?token=hunter2")])
    assert verdict.state == expected
    assert "hunter2" not in verdict.reason


def test_one_bad_reference_does_not_disturb_the_rest(check, vods):
    links = ["/a/file.m3u8", "http://[/a.m3u8", "http://127.0.0.1:port/", f"http://127.0.0.1:{free_port()}/a.m3u8"]
    videos = [*(VideoRef(link, "hls", link) for link in links), VideoRef("v12", "twitch", ""), *on_twitch(vods[:1])]
    verdicts = check(videos)
    assert [verdict.vod_id for verdict in verdicts] == [video.vod_id for video in videos]
    assert states(verdicts) == ["unknown"] * 5 + ["available"]
