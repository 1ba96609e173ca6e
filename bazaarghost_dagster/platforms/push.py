"""Web Push. An address comes from a stranger's browser, so only the known push services are ever called."""

import json
import re
import time
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import httpx

from bazaarghost_dagster.base.wording import printable
from bazaarghost_dagster.platforms.http import ServiceClient
from bazaarghost_dagster.platforms.messaging import NotDelivered, RateLimited, Unreachable, request
from bazaarghost_dagster.platforms.settings import PushSettings
from sfot.settings_group import redirected

# Chrome's, Firefox's, Safari's and Edge's. The SQL function `set_push_follows` has the same rule.
_ADDRESS = re.compile(
    r"(https://(fcm\.googleapis\.com|jmt17\.google\.com|updates\.push\.services\.mozilla\.com"
    r"|[a-z0-9-]+\.push\.apple\.com|[a-z0-9-]+\.notify\.windows\.com))/[\w./:=?%&+~-]{1,1000}",
    re.ASCII,
)
_KEPT_SECONDS = 3 * 86_400  # by the service, for a browser that is off
_TOKEN_REUSED_SECONDS = 3600  # Apple asks that it be renewed no more often
_TOKEN_VALID_SECONDS = 12 * 3600
# How Apple, Mozilla, Google and Microsoft say that the browser subscribed with another key than ours.
_OTHER_KEY = re.compile(r"VapidPkHashMismatch|public key mismatch|not correspond to|sign JWT does not match", re.I)


class SubscriptionRefused(NotDelivered):
    """The service does not know this subscription, or not for our key. A fault of ours can look the same."""


def is_push_address(address: str) -> bool:
    return bool(_ADDRESS.fullmatch(address))


class Push(ServiceClient):
    def __init__(
        self, settings: PushSettings, private_key: str, contact: str, tokens: Mapping[str, Any] | None = None
    ) -> None:
        """`contact` is a `mailto:` or `https:` address at which a push service could reach the operator.

        Give it the `tokens` of the one before, and it goes on using them.
        """
        self._base_url, self._private_key, self._contact = settings.base_url, private_key, contact
        self.tokens = {key: token for key, token in (tokens or {}).items() if _is_fresh(token)}
        super().__init__(settings.base_url)  # which follows no redirect

    def send(self, address: str, keys: Mapping[str, str], content: Mapping[str, str], topic: str) -> None:
        """A message replaces a waiting one of the same `topic`."""
        from pywebpush import WebPusher, WebPushException

        if not (known := _ADDRESS.fullmatch(address)):
            raise Unreachable("It is not the address of a known push service.")
        try:
            body = WebPusher({"endpoint": address, "keys": dict(keys)}).encode(json.dumps(content).encode())["body"]
        except (WebPushException, ValueError):
            raise Unreachable("The browser's keys are not valid.") from None
        headers = {
            "Authorization": self._authorization(known[1]),
            "Content-Encoding": "aes128gcm",
            "TTL": str(_KEPT_SECONDS),
            "Topic": topic,
            "Urgency": "high",  # or a sleeping phone hears minutes late
        }
        url = redirected(address, self._base_url)
        reply = request(self.client, known[2], "POST", url, content=body, headers=headers)
        if not reply.is_success:
            raise _failure_in(reply, known[2])

    def _authorization(self, service: str) -> str:
        from py_vapid import Vapid

        key = sha256(f"{service} {self._contact} {self._private_key}".encode()).hexdigest()
        if key not in self.tokens or not _is_fresh(self.tokens[key]):
            claims = {"aud": service, "sub": self._contact, "exp": int(time.time()) + _TOKEN_VALID_SECONDS}
            signer = Vapid(Vapid.from_pem(self._private_key.encode()).private_key, conf={"no-strict": True})
            self.tokens[key] = {"header": signer.sign(claims)["Authorization"], "made_at": time.time()}
        return str(self.tokens[key]["header"])


def _is_fresh(token: Mapping[str, Any]) -> bool:
    return bool(0 <= time.time() - token["made_at"] < _TOKEN_REUSED_SECONDS)


def _failure_in(reply: httpx.Response, host: str) -> Exception:
    status = reply.status_code
    if status == httpx.codes.GONE:
        return Unreachable("The browser has unsubscribed.")
    if status == httpx.codes.TOO_MANY_REQUESTS:
        wait = reply.headers.get("Retry-After", "")
        return RateLimited(int(wait) if wait.isdecimal() else 60, is_global=False)
    reason = " ".join(printable(reply.headers.get("X-WNS-Error-Description") or reply.text[:1000]).split())
    answer = f"{host} answered HTTP {status}: {reason[:200].rstrip('.') or 'no reason'}."
    if status == httpx.codes.NOT_FOUND or (reply.is_client_error and _OTHER_KEY.search(reason)):
        return SubscriptionRefused(answer)
    if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        answer += " Check BAZAARGHOST_CONTACT and this machine's clock."
    return NotDelivered(answer)
