import pytest

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.doctor_checks.twitch import TwitchChecks
from bazaarghost_dagster.demo.double import CHATTING


@pytest.fixture
def visit(tmp_path, twitch, no_pauses, vod_folder):
    twitch.add_vod(twitch.add_channel("crumb"), media=vod_folder)

    def findings(vod_id=None, **settings):
        home = Home(tmp_path, twitch.environment() | settings)
        return {finding.name: finding for finding in TwitchChecks(home, vod_id).findings()}

    return findings


def complaints(findings):
    return {name: each.found for name, each in findings.items() if each.status in ("failed", "warning")}


@pytest.mark.parametrize(
    ("fault", "name", "found"),
    [
        pytest.param({"host": "id.twitch.tv", "hang_up": True}, "Twitch OAuth", "no answer", id="oauth is unreachable"),
        pytest.param({"path": "/streams", "status": 500}, "Helix streams", "HTTP 500", id="streams fail"),
        pytest.param({"path": "/streams", "status": 200}, "Helix streams", "shape", id="a proxy's page"),
        pytest.param({"path": "/videos?id=", "status": 400}, "Helix videos by id", "HTTP 400", id="lookups fail"),
        pytest.param({"body_contains": "Chapters", "status": 400}, "GQL chapters", "HTTP 400", id="gql refuses"),
        pytest.param({"body_contains": "Playback", "status": 503}, "Playback token", "HTTP 503", id="no token"),
        pytest.param({"host": "usher.ttvnw.net", "status": 200}, "Usher", "not a playlist", id="usher sends a page"),
        pytest.param(
            {"path": ".ts", "status": None, "ignore_range": True},
            "CDN byte ranges",
            "HTTP 200",
            id="ranges are ignored",
        ),
    ],
)
def test_one_broken_assumption_fails_one_check(twitch, visit, fault, name, found):
    twitch.faults.add(**fault)
    findings = visit()
    assert list(complaints(findings)) == [name]
    assert found in findings[name].found
    assert findings[name].remedy


def test_wrong_settings_get_their_own_remedy(visit):
    refused = visit(TWITCH_CLIENT_SECRET="not-the-secret")
    assert list(complaints(refused)) == ["Twitch OAuth"]
    assert "dev.twitch.tv" in refused["Twitch OAuth"].remedy
    assert "Only one" in visit(TWITCH_CLIENT_SECRET="")["Twitch OAuth"].found
    assert "TWITCH_GAME_NAME" in visit(TWITCH_GAME_NAME="The Bizarre")["Helix game"].remedy


def test_a_subscriber_only_vod_is_passed_over_unless_it_was_named(twitch, visit, vod_folder):
    closed = twitch.add_vod(twitch.add_channel("lantern"), media=vod_folder, subscriber_only=True)
    assert complaints(visit()) == {}
    assert complaints(visit(closed.id)) == {"Usher": f"VOD {closed.id} is for subscribers only."}


def test_a_named_vod_is_tried_without_credentials(twitch, visit, vod_folder):
    vod = twitch.add_vod(twitch.add_channel("lantern"), media=vod_folder, chapters=[(0, CHATTING)])
    findings = visit(vod.id, TWITCH_CLIENT_ID="", TWITCH_CLIENT_SECRET="")
    assert [name for name, each in findings.items() if each.status == "ok"] == [
        "Playback token",
        "Usher",
        "CDN byte ranges",
        "GQL chapters",
    ]
    assert twitch.requests(host="api.twitch.tv") == []


def test_a_live_vods_lag_is_measured(twitch, visit, vod_folder):
    assert visit()["Live VOD lag"].status == "skipped"
    twitch.go_live(twitch.add_channel("stalled"), vod_folder, started_ago=7260)
    assert complaints(visit()) == {"Live VOD lag": "2 h behind, at the least of 1 stream."}
    twitch.go_live(twitch.add_channel("no_vod"), store_vod=False)
    twitch.go_live(twitch.add_channel("prompt"), vod_folder, started_ago=45)
    lag = visit()["Live VOD lag"]
    assert (lag.status, lag.found.partition(", ")[2]) == ("ok", "at the least of 2 streams.")


def test_a_revoked_subscription_is_counted(twitch, visit, helix, webhook):
    secret, channel = twitch.environment()["TWITCH_EVENTSUB_SECRET"], twitch.add_channel("lantern")
    for kind in ("stream.online", "stream.offline"):
        helix.subscribe(kind, "1", channel.id, webhook.url, secret)
    twitch.eventsub.flush()
    assert visit(TWITCH_EVENTSUB_CALLBACK=webhook.url)["EventSub subscriptions"].found == "2 enabled."
    twitch.eventsub.revoke(twitch.eventsub.subscriptions[0], "notification_failures_exceeded")
    assert complaints(visit(TWITCH_EVENTSUB_CALLBACK=webhook.url)) == {
        "EventSub subscriptions": "1 enabled, 1 notification_failures_exceeded."
    }
