"""Checks of the webhook that Twitch calls, and of the one that we call."""

import hmac
import json
import secrets
from datetime import UTC, datetime

import httpx

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import one_line
from bazaarghost_dagster.cli.doctor_checks.findings import Broken, Doubtful, check, needed
from bazaarghost_dagster.pipeline.health.alerts.episodes import Message
from bazaarghost_dagster.pipeline.health.alerts.webhook import post, send
from bazaarghost_dagster.pipeline.health.settings import OpsSettings
from bazaarghost_dagster.platforms.messaging import post_once
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.platforms.twitch.subscriptions import webhook


@check(
    "EventSub callback",
    "The public address answers a signed challenge with HTTP 200 and the challenge itself.",
    "Start `bazaarghost up`, and have HTTPS on port 443 pass /eventsub to it, with no redirect.",
)
def eventsub_callback(home: Home) -> str:
    """The server stores nothing of a challenge."""
    settings = home.settings(TwitchSettings)
    needed(settings.eventsub_callback, "TWITCH_EVENTSUB_CALLBACK is not set, so live streams are found by polling.")
    try:
        callback, secret = webhook(settings)
    except BadInput as error:
        raise Broken(str(error), "Twitch would refuse it: change the setting.") from None
    challenge = secrets.token_hex(16)
    response = _post_challenge(callback, secret, challenge)
    if (response.status_code, response.text) == (200, challenge):
        return f"{callback} answers as Twitch requires."
    said = f"to {response.headers['location']}" if response.has_redirect_location else repr(one_line(response.text))
    remedy = "The server may have another TWITCH_EVENTSUB_SECRET: restart it." if response.status_code == 403 else None
    raise Broken(f"{callback} answered HTTP {response.status_code}: {said}.", remedy)


def _post_challenge(callback: str, secret: str, challenge: str) -> httpx.Response:
    body = json.dumps({"challenge": challenge, "subscription": {"type": "stream.online"}})
    message_id, sent_at = secrets.token_hex(16), datetime.now(UTC).isoformat()
    signature = hmac.new(secret.encode(), f"{message_id}{sent_at}{body}".encode(), "sha256").hexdigest()
    headers = {
        "Content-Type": "application/json",
        "Twitch-Eventsub-Message-Id": message_id,
        "Twitch-Eventsub-Message-Timestamp": sent_at,
        "Twitch-Eventsub-Message-Signature": f"sha256={signature}",
        "Twitch-Eventsub-Message-Type": "webhook_callback_verification",
    }
    return post_once(callback, callback, content=body, headers=headers)


@check(
    "Alert webhook",
    "The address is known: an empty message gets HTTP 400 or 2xx, and a real one 2xx.",
    "Make a new webhook in Discord or Slack, and put its address in BAZAARGHOST_ALERT_WEBHOOK_URL.",
)
def alert_webhook(home: Home, *, send_test: bool) -> str:
    if (url := home.settings(OpsSettings).alert_webhook_url) is None:
        remedy = "On a VM, run `sudo deploy/install.sh alerts`. Elsewhere, set it to a Discord or Slack webhook."
        raise Doubtful("No alert can reach you: BAZAARGHOST_ALERT_WEBHOOK_URL is not set.", remedy)
    if send_test:
        send(url, Message("Test", "The doctor sent this. Alerts will arrive here."))
        return "It took a test message: look for it in the channel."
    # Discord and Slack check the address first, and then refuse an empty message with 400.
    status = post(url, {})
    if status != httpx.codes.BAD_REQUEST and not httpx.codes.is_success(status):
        raise Broken(f"An empty message got HTTP {status}.")
    return "It answers. --test-alert posts a message."
