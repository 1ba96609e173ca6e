"""The double must refuse what Twitch refuses, or a client's mistake would pass its tests."""

import time

import pytest

from bazaarghost_dagster.demo.double import BAZAAR


@pytest.fixture
def get(twitch, raw):
    keys = twitch.environment()
    form = {"client_id": keys["TWITCH_CLIENT_ID"], "client_secret": keys["TWITCH_CLIENT_SECRET"]}
    token = raw.post("/id.twitch.tv/oauth2/token", data={**form, "grant_type": "client_credentials"}).json()
    auth = {"Authorization": f"Bearer {token['access_token']}", "Client-Id": form["client_id"]}
    return lambda path, headers=None: raw.get(f"/api.twitch.tv/helix/{path}", headers={**auth, **(headers or {})})


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("users", 400),
        pytest.param("users?" + "&".join(["id=1"] * 101), 400, id="101 ids"),
        ("streams?first=101", 400),
        ("streams?after=nonsense", 400),
        ("videos?id=1&user_id=1", 400),
        ("videos?id=1", 404),
        ("videos?game_id=5", 404),
        ("eventsub/subscriptions?type=stream.online&status=enabled", 400),
    ],
)
def test_refuses(get, path, status):
    response = get(path)
    assert (response.status_code, response.json()["status"]) == (status, status)


def test_a_token_needs_its_client_id_and_expires_by_the_clock(twitch, get):
    assert [get("streams").status_code, get("streams", {"Client-Id": "other"}).status_code] == [200, 401]
    twitch.clock.advance(twitch.quirks.token_seconds)
    assert get("streams").status_code == 401


def test_the_bucket_empties(twitch, get):
    twitch.quirks.rate_limit = 2
    replies = [get("streams") for _ in range(3)]
    assert [(each.status_code, each.headers["Ratelimit-Remaining"]) for each in replies] == [
        (200, "1"),
        (200, "0"),
        (429, "0"),
    ]
    assert int(replies[-1].headers["Ratelimit-Reset"]) == pytest.approx(time.time() + 60, abs=10)


def test_accept_language_empties_a_games_videos(twitch, get):
    twitch.add_vod(twitch.add_channel("ana"), duration=201)
    assert [video["duration"] for video in get(f"videos?game_id={BAZAAR.id}").json()["data"]] == ["3m21s"]
    assert get(f"videos?game_id={BAZAAR.id}", {"Accept-Language": "*"}).json()["data"] == []
