import hmac
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bazaarghost_dagster.platforms.twitch.eventsub import MAX_BODY_BYTES, Delivery, Rejected, verify

SECRET = "0123456789ab"
NOW = datetime(2026, 3, 1, 18, 0, tzinfo=UTC)
SUBSCRIPTION = {"type": "stream.online", "status": "enabled", "condition": {"broadcaster_user_id": "42"}}
EVENT = {"subscription": SUBSCRIPTION, "event": {"broadcaster_user_id": "42", "broadcaster_user_name": "Zoë"}}
MESSAGES = {
    "notification": (EVENT, Delivery("m1", "notification", "stream.online", "42", None, "enabled")),
    "webhook_callback_verification": (
        {"subscription": SUBSCRIPTION, "challenge": "r4nd0m"},
        Delivery("m1", "challenge", "stream.online", "42", "r4nd0m", "enabled"),
    ),
    "revocation": (
        {"subscription": {**SUBSCRIPTION, "status": "user_removed"}},
        Delivery("m1", "revocation", "stream.online", "42", None, "user_removed"),
    ),
}


def signed(content=EVENT, kind="notification", *, sent="2026-03-01T18:00:00.123456789Z", secret=SECRET):
    body = content if isinstance(content, bytes) else json.dumps(content, ensure_ascii=False, indent=1).encode()
    digest = hmac.new(secret.encode(), b"m1" + sent.encode() + body, "sha256").hexdigest()
    fields = {"Id": "m1", "Timestamp": sent, "Signature": f"sha256={digest}", "Type": kind}
    return {f"Twitch-Eventsub-Message-{name}": value for name, value in fields.items()}, body


def refusal(headers, body, secrets=(SECRET,)):
    with pytest.raises(Rejected) as caught:
        verify(headers, body, secrets, NOW)
    return caught.value.status


@pytest.mark.parametrize("kind", MESSAGES)
def test_every_type_is_read_and_needs_the_signature(kind):
    content, expected = MESSAGES[kind]
    assert verify(*signed(content, kind), [SECRET], NOW) == expected
    assert refusal(*signed(content, kind, secret="another-secret")) == 403


def test_either_secret_works_during_a_rotation_in_any_header_case():
    headers, body = signed()
    upper = {name.upper(): value for name, value in headers.items()}
    assert verify(upper, body, ["the-new-secret", SECRET], NOW).user_id == "42"


@pytest.mark.parametrize("secrets", [[], [""], ["", SECRET]], ids=["none", "empty", "empty beside a real one"])
def test_an_empty_secret_accepts_nothing(secrets):
    assert refusal(*signed(secret=""), secrets) == 403


def test_the_signature_covers_the_bytes_as_sent():
    headers, body = signed()
    assert refusal(headers, json.dumps(json.loads(body)).encode()) == 403


@pytest.mark.parametrize("sent", ["2026-03-01T17:50:00Z", "2026-03-01T18:00:00.1Z", "2026-03-01T19:09:00+01:00"])
def test_accepts_timestamps_within_ten_minutes(sent):
    assert verify(*signed(sent=sent), [SECRET], NOW).message_id == "m1"


@pytest.mark.parametrize(
    ("message", "status"),
    [
        pytest.param(signed(sent="2026-03-01T17:49:59Z"), 403, id="old"),
        pytest.param(signed(sent="2026-03-01T18:10:01Z"), 403, id="from the future"),
        pytest.param(signed(sent="2026-03-01T18:00:00"), 400, id="no time zone"),
        pytest.param(signed(sent="yesterday"), 400, id="no timestamp"),
        pytest.param(signed(kind="revocation"), 400, id="relabelled"),
        pytest.param(signed(kind="other"), 400, id="unknown type"),
        pytest.param(signed(b" " * (MAX_BODY_BYTES + 1)), 413, id="too large"),
        pytest.param(({}, b"{}"), 403, id="no headers"),
    ],
)
def test_refuses(message, status):
    assert refusal(*message) == status


@given(st.sampled_from(["Id", "Timestamp", "Signature"]), st.text(st.characters()))
def test_any_altered_header_is_refused(name, suffix):
    headers, body = signed()
    headers[f"Twitch-Eventsub-Message-{name}"] += f"x{suffix}"
    assert refusal(headers, body) == 403


@given(st.binary())
def test_signed_nonsense_is_a_bad_request(body):
    assert refusal(*signed(body)) == 400
