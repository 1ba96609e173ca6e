"""Decide whether a request to the webhook really is a fresh EventSub message, and what it says."""

import hmac
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from bazaarghost_dagster.base.json_text import whole_characters

MAX_BODY_BYTES = 64 * 1024
WINDOW = timedelta(minutes=10)

Kind = Literal["challenge", "notification", "revocation"]
KINDS: dict[str, Kind] = {
    "webhook_callback_verification": "challenge",
    "notification": "notification",
    "revocation": "revocation",
}


class Rejected(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason


@dataclass(frozen=True)
class Delivery:
    message_id: str
    kind: Kind
    subscription_type: str
    user_id: str | None  # None for a type of subscription that names no broadcaster
    challenge: str | None
    status: str | None  # the subscription's; for a revocation, the reason


_BROADCASTER = AliasChoices(
    AliasPath("event", "broadcaster_user_id"), AliasPath("subscription", "condition", "broadcaster_user_id")
)


class _Body(BaseModel):
    subscription_type: str = Field(validation_alias=AliasPath("subscription", "type"))
    status: str | None = Field(None, validation_alias=AliasPath("subscription", "status"))
    user_id: str | None = Field(None, validation_alias=_BROADCASTER)
    event: dict[str, object] | None = None
    challenge: str | None = None

    @property
    def kind(self) -> Kind:
        return "challenge" if self.challenge is not None else "revocation" if self.event is None else "notification"


def verify(headers: Mapping[str, str], body: bytes, secrets: Sequence[str], now: datetime) -> Delivery:
    """`body` is the bytes as received. Any one of `secrets` will do, and with none nothing is accepted."""
    if not any(secrets):
        raise Rejected(403, "No EventSub secret is set, so nothing is accepted.")
    if len(body) > MAX_BODY_BYTES:
        raise Rejected(413, f"The body is over {MAX_BODY_BYTES} bytes.")
    lowered = {name.lower(): value for name, value in headers.items()}
    message_id, sent, signature, message_type = (
        lowered.get(f"twitch-eventsub-message-{name}", "") for name in ("id", "timestamp", "signature", "type")
    )
    if not (message_id and sent and _is_signed(_raw(message_id + sent) + body, signature, secrets)):
        raise Rejected(403, "The signature is missing or wrong.")
    _check_fresh(sent, now)
    try:
        parsed = _Body.model_validate_json(whole_characters(body))
    except ValidationError:
        raise Rejected(400, "The body is not an EventSub message.") from None
    # The signature does not cover this header, so it has to agree with the body.
    if KINDS.get(message_type) != parsed.kind:
        raise Rejected(400, "The message type is unknown or does not fit the body.")
    return Delivery(message_id, parsed.kind, parsed.subscription_type, parsed.user_id, parsed.challenge, parsed.status)


def _raw(text: str) -> bytes:
    return text.encode(errors="replace")


def _is_signed(message: bytes, signature: str, secrets: Sequence[str]) -> bool:
    expected = [f"sha256={hmac.new(_raw(secret), message, 'sha256').hexdigest()}" for secret in secrets if secret]
    matches = [hmac.compare_digest(each.encode(), _raw(signature)) for each in expected]
    return any(matches)


def _check_fresh(sent: str, now: datetime) -> None:
    try:
        age = now - datetime.fromisoformat(sent)
    except (ValueError, TypeError):
        raise Rejected(400, "The timestamp is not in RFC 3339 form.") from None
    if abs(age) > WINDOW:
        raise Rejected(403, "The timestamp is more than ten minutes from this server's clock.")
