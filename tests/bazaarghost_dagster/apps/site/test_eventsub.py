import hashlib
import hmac
import json
from datetime import UTC, datetime, timedelta

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from bazaarghost_dagster.apps.site.eventsub import eventsub_route
from bazaarghost_dagster.base.records import Streamer
from bazaarghost_dagster.pipeline.catalog import live, subscriptions
from bazaarghost_dagster.platforms.twitch.eventsub import MAX_BODY_BYTES
from bazaarghost_dagster.stores.control import streamers
from bazaarghost_dagster.stores.control.database import column
from tests.support.pipeline import vet

CURRENT, PREVIOUS = "the current secret", "the previous secret"


@pytest.fixture
def client(stores):
    stores.home.values.update(TWITCH_EVENTSUB_SECRET=CURRENT, TWITCH_EVENTSUB_PREVIOUS_SECRET=PREVIOUS)
    return client_for(stores.home)


def client_for(home):
    return TestClient(Starlette(routes=[eventsub_route(home)]))


def deliver(client, *, kind="notification", secret=CURRENT, message_id="m1", user_id="42", age=0, **fields):
    subscription = {"type": "stream.online", "status": "enabled", "condition": {"broadcaster_user_id": user_id}}
    event = {"event": {"broadcaster_user_id": user_id}} if kind == "notification" else {}
    body = json.dumps({"subscription": subscription, **event, **fields}).encode()
    timestamp = f"{datetime.now(UTC) - timedelta(seconds=age):%Y-%m-%dT%H:%M:%S}.123456789Z"
    signature = hmac.new(secret.encode(), (message_id + timestamp).encode() + body, hashlib.sha256).hexdigest()
    headers = {"Id": message_id, "Timestamp": timestamp, "Signature": f"sha256={signature}", "Type": kind}
    return client.post(
        "/eventsub", content=body, headers={f"Twitch-Eventsub-Message-{k}": v for k, v in headers.items()}
    )


@pytest.fixture
def called_for(stores):
    """Call it for whether channel 42 was to be refreshed, since the last call."""
    streamers.register(stores.control, [Streamer("42", "streamer", "Streamer")])
    query = "update control.streamers set refresh_at = null where refresh_at is not null returning true"
    return lambda: bool(column(stores.control, query))


def test_a_challenge_is_answered_bare(client):
    reply = deliver(client, kind="webhook_callback_verification", challenge="r4nd0m")
    assert (reply.status_code, reply.text, reply.headers["content-type"][:10]) == (200, "r4nd0m", "text/plain")


@pytest.mark.parametrize("secret", [CURRENT, PREVIOUS])
def test_both_secrets_work(client, called_for, secret):
    assert deliver(client, secret=secret).is_success
    assert called_for()


@pytest.mark.parametrize(
    "fault",
    [{"secret": "a stranger's guess"}, {"age": 660}, {"padding": "x" * MAX_BODY_BYTES}],
    ids=["wrong secret", "too old", "too large"],
)
def test_bad_deliveries_are_not_noted(client, called_for, fault):
    assert deliver(client, **fault).is_client_error
    assert not called_for()


def test_a_body_of_unstated_length_is_limited_too(client):
    assert client.post("/eventsub", content=(b"x" * 1024 for _ in range(MAX_BODY_BYTES // 1024 + 1))).status_code == 413


def test_without_a_secret_nothing_is_accepted(stores, called_for):
    del stores.home.values["TWITCH_EVENTSUB_SECRET"]
    assert deliver(client_for(stores.home), secret="").is_error
    assert not called_for()


def test_an_event_calls_for_a_refresh_of_a_vetted_channel_only(client, stores, twitch):
    channel = twitch.add_channel("streamer")
    vet(stores, channel)
    live.refresh_channel(stores, channel.id)
    deliver(client, user_id="999")
    assert live.due_for_refresh(stores.control) == []
    deliver(client, user_id=channel.id, message_id="m2")
    assert live.due_for_refresh(stores.control) == [channel.id]


def test_a_revocation_opens_an_incident_and_asks_for_a_reconciliation(client, stores, webhook):
    stores.home.values["TWITCH_EVENTSUB_CALLBACK"] = webhook.url
    subscriptions.reconcile_subscriptions(stores)
    assert not subscriptions.are_subscriptions_stale(stores)
    assert deliver(client, kind="revocation").is_success
    assert column(stores.control, "select key from control.incidents") == ["subscription_revoked"]
    assert subscriptions.are_subscriptions_stale(stores)
