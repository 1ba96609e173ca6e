"""Resolving a VOD, and telling the failures apart that Streamlink does not."""

import json
from datetime import UTC, datetime

import pytest

from sfot.errors import ErrorKind, SfotError
from tests.support.media import write_single


@pytest.fixture
def vod(tmp_path, add_vod):
    return add_vod(write_single(tmp_path), title="Ten wins", created_at=datetime(2026, 3, 1, 18, tzinfo=UTC))


def failure(action):
    with pytest.raises(SfotError) as raised:
        action()
    assert "nauth" not in str(raised.value)
    return raised.value


def test_a_vod_tells_its_details(vod, watch):
    info = watch(vod).info

    assert (info.platform, info.duration, info.finished, info.title) == ("twitch", 30, True, "Ten wins")
    assert (info.started_at, info.channel_id, info.channel_name) == ("2026-03-01T18:00:00Z", vod.channel.id, "ghost")


def test_a_scan_can_do_without_the_details(twitch, vod, watch):
    twitch.faults.add(host="gql.twitch.tv", body_contains="createdAt")

    assert watch(vod).info.title is None


@pytest.mark.parametrize("code", ["vod_manifest_restricted", "unauthorized_entitlements"])
def test_subscriber_only_is_permanent(twitch, vod, watch, code):
    vod.subscriber_only, twitch.quirks.restricted_code = True, code
    error = failure(lambda: watch(vod))

    assert (error.kind, error.transient) == (ErrorKind.UNAVAILABLE, False)
    assert "subscribers only" in str(error)
    assert len(twitch.requests(host="usher.ttvnw.net")) == 1


@pytest.mark.parametrize("token_still_given", [False, True], ids=["no token", "usher 404"])
def test_deleted_is_permanent(twitch, vod, watch, token_still_given):
    twitch.delete_vod(vod)
    if token_still_given:
        token = [{"data": {"video": {"id": vod.id}, "videoPlaybackAccessToken": {"value": "{}", "signature": "s"}}}]
        twitch.faults.add(body_contains="PlaybackAccessToken", status=200, body=json.dumps(token))
    error = failure(lambda: watch(vod))

    assert (error.kind, error.transient) == (ErrorKind.UNAVAILABLE, False)
    assert "deleted" in str(error)


NULL_WITH_ERRORS = json.dumps([{"errors": [{"message": "service timeout"}], "data": {"video": None}}])
NO_TOKEN = json.dumps([{"data": {"video": {"id": "1"}, "videoPlaybackAccessToken": None}}])


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        pytest.param({"host": "usher.ttvnw.net", "status": 503}, ErrorKind.API_5XX, id="usher 503"),
        pytest.param({"host": "usher.ttvnw.net", "status": 429}, ErrorKind.API_4XX, id="usher 429"),
        pytest.param(
            {"host": "usher.ttvnw.net", "status": 404}, ErrorKind.API_4XX, id="usher 404 of a VOD that exists"
        ),
        pytest.param({"host": "usher.ttvnw.net", "status": 403}, ErrorKind.API_4XX, id="usher 403 without a reason"),
        pytest.param({"host": "usher.ttvnw.net", "status": 200}, ErrorKind.DECODE, id="usher error page"),
        pytest.param({"host": "usher.ttvnw.net", "hang_up": True}, ErrorKind.NETWORK, id="usher hangs up"),
        pytest.param({"host": "gql.twitch.tv", "status": 500}, ErrorKind.API_5XX, id="GQL 500"),
        pytest.param({"host": "gql.twitch.tv", "status": 401}, ErrorKind.API_4XX, id="GQL refuses the client"),
        pytest.param({"host": "gql.twitch.tv", "status": 200}, ErrorKind.API_5XX, id="GQL error page"),
        pytest.param({"status": 200, "body": NULL_WITH_ERRORS}, ErrorKind.API_5XX, id="a null video beside errors"),
        pytest.param({"status": 200, "body": NO_TOKEN}, ErrorKind.API_5XX, id="no token for a VOD that exists"),
        pytest.param({"host": "gql.twitch.tv", "hang_up": True}, ErrorKind.NETWORK, id="GQL hangs up"),
        pytest.param({"host": "cdn.example", "status": 403}, ErrorKind.API_4XX, id="playlists missing"),
    ],
)
def test_an_outage_is_transient(twitch, vod, watch, fault, kind):
    twitch.faults.add(**fault)
    error = failure(lambda: watch(vod))

    assert (error.kind, error.transient) == (kind, True)


@pytest.mark.parametrize("host", ["gql.twitch.tv", "usher.ttvnw.net", "cdn.example"])
def test_a_brief_outage_is_retried(twitch, vod, watch, host):
    twitch.faults.add(host=host, count=2)

    assert watch(vod).duration == 30


def test_no_persisted_query_is_relied_on(twitch, vod, watch):
    twitch.quirks.persisted_queries_retired = True

    assert watch(vod).duration == 30
