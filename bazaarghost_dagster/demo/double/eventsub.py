"""EventSub's deliveries: challenges, signed notifications and revocations, sent to loopback callbacks only."""

import hmac
import http.client
import json
import queue
import random
import threading
import uuid
from collections import deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from bazaarghost_dagster.base.ports import is_loopback_url
from bazaarghost_dagster.demo.double.world import Channel

PENDING = "webhook_callback_verification_pending"
ANSWER_SECONDS = 5
OVERTAKING_SECONDS = 0.5


def is_deliverable(callback: str) -> bool:
    return is_loopback_url(callback) and urlsplit(callback).scheme == "http"


@dataclass(eq=False)
class Subscription:
    type: str
    version: str
    user_id: str
    callback: str
    secret: str = field(repr=False)
    created_at: str
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    status: str = PENDING
    failures: int = 0

    @property
    def is_active(self) -> bool:
        return self.status in (PENDING, "enabled")

    def public(self) -> dict[str, object]:
        return {
            "id": self.id,
            "status": self.status,
            "type": self.type,
            "version": self.version,
            "condition": {"broadcaster_user_id": self.user_id},
            "transport": {"method": "webhook", "callback": self.callback},
            "created_at": self.created_at,
            "cost": 1,
        }


class Message(NamedTuple):
    id: str
    type: str
    subscription: Subscription
    content: dict[str, object]


class Attempt(NamedTuple):
    message: Message
    status: int  # 0 if the callback did not answer


class EventSub:
    def __init__(self) -> None:
        self.subscriptions: list[Subscription] = []
        self.deliveries: deque[Attempt] = deque(maxlen=10_000)
        self.duplicate_rate = self.loss_rate = self.reorder_rate = 0.0
        self.retries = 2
        self.failures_to_revoke = 5
        self._dice = random.Random(0)
        self._held: list[Message] | None = None
        self._queue: queue.Queue[Message | None] = queue.Queue()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="twitch-double-eventsub", daemon=True)
        self._thread.start()

    def challenge(self, subscription: Subscription) -> None:
        self._queue.put(_message("webhook_callback_verification", subscription, challenge=uuid.uuid4().hex))

    def notify(self, kind: str, channel: Channel, **fields: object) -> None:
        event = {
            "broadcaster_user_id": channel.id,
            "broadcaster_user_login": channel.login,
            "broadcaster_user_name": channel.display_name,
            **fields,
        }
        for subscription in list(self.subscriptions):
            wanted = (subscription.type, subscription.user_id, subscription.status) == (kind, channel.id, "enabled")
            if wanted and self._dice.random() >= self.loss_rate:
                messages = [_message("notification", subscription, event=event)]
                if self._dice.random() < self.duplicate_rate:
                    # Twitch repeats a message, and also sends one event under two ids.
                    messages += [messages[0], messages[0]._replace(id=str(uuid.uuid4()))]
                for message in messages:
                    (self._queue.put if self._held is None else self._held.append)(message)

    def revoke(self, subscription: Subscription, reason: str = "authorization_revoked") -> None:
        subscription.status = reason
        self._queue.put(_message("revocation", subscription))

    def hold(self) -> None:
        """Keep notifications back until `release`."""
        self._held = self._held or []

    def release(self, *, reverse: bool = False) -> None:
        held, self._held = self._held or [], None
        for message in reversed(held) if reverse else held:
            self._queue.put(message)

    def flush(self) -> None:
        """Wait until everything sent so far has been delivered or given up."""
        self._queue.join()

    def stop(self) -> None:
        self._stopping.set()
        self._queue.put(None)
        self._thread.join()

    def _work(self) -> None:
        while message := self._queue.get():
            batch = [message]
            if message.type == "notification" and self._dice.random() < self.reorder_rate:
                self._stopping.wait(OVERTAKING_SECONDS)
                batch[:0] = filter(None, (self._queue.get() for _ in range(self._queue.qsize())))
            for each in batch:
                if not self._stopping.is_set():
                    self._deliver(each)
                self._queue.task_done()
            if self._stopping.is_set():
                return

    def _deliver(self, message: Message) -> None:
        subscription = message.subscription
        if message.type == "webhook_callback_verification":
            answered = self._post(message, 0) == (200, str(message.content["challenge"]).encode())
            subscription.status = "enabled" if answered else "webhook_callback_verification_failed"
            return
        for retry in range(self.retries + 1):
            if self._stopping.wait(0.1 * retry) or 200 <= self._post(message, retry)[0] < 300:
                subscription.failures = 0
                return
        subscription.failures += 1
        if subscription.status == "enabled" and subscription.failures >= self.failures_to_revoke:
            self.revoke(subscription, "notification_failures_exceeded")

    def _post(self, message: Message, retry: int) -> tuple[int, bytes]:
        status, answer = 0, b""
        if is_deliverable(message.subscription.callback):
            target = urlsplit(message.subscription.callback)
            body = json.dumps(message.content).encode()
            connection = http.client.HTTPConnection(str(target.hostname), target.port, timeout=ANSWER_SECONDS)
            try:
                path = target._replace(scheme="", netloc="").geturl() or "/"
                connection.request("POST", path, body, _signed_headers(message, body, retry))
                reply = connection.getresponse()
                status, answer = reply.status, reply.read(4096)
            except (OSError, ValueError, http.client.HTTPException):
                pass
            finally:
                connection.close()
        self.deliveries.append(Attempt(message, status))
        return status, answer


def _message(kind: str, subscription: Subscription, **content: object) -> Message:
    return Message(str(uuid.uuid4()), kind, subscription, {"subscription": subscription.public(), **content})


def _signed_headers(message: Message, body: bytes, retry: int) -> dict[str, str]:
    # Wall time, which the receiver checks against; with nine digits, more than a datetime keeps.
    sent = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f123Z")
    digest = hmac.new(message.subscription.secret.encode(), (message.id + sent).encode() + body, "sha256")
    fields = {
        "Message-Id": message.id,
        "Message-Retry": str(retry),
        "Message-Type": message.type,
        "Message-Timestamp": sent,
        "Message-Signature": f"sha256={digest.hexdigest()}",
        "Subscription-Type": message.subscription.type,
        "Subscription-Version": message.subscription.version,
    }
    return {"Content-Type": "application/json", **{f"Twitch-Eventsub-{name}": text for name, text in fields.items()}}
