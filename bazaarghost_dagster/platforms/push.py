"""Web Push. An address comes from a stranger's browser, so only the known push services are ever called."""

import json
import re
import time
from collections.abc import Mapping
from typing import Annotated

import httpx
from pydantic import AfterValidator, Field

from bazaarghost_dagster.base.ports import is_loopback_url
from bazaarghost_dagster.base.settings import BaseUrl, SettingsGroup
from bazaarghost_dagster.platforms.http import ServiceClient
from bazaarghost_dagster.platforms.messaging import NotDelivered, RateLimited, Unreachable, request
from sfot.settings_group import redirected

# Chrome's, Firefox's, Safari's and Edge's. The SQL function `set_push_follows` has the same rule.
_ADDRESS = re.compile(
    r"(https://(fcm\.googleapis\.com|jmt17\.google\.com|updates\.push\.services\.mozilla\.com"
    r"|[a-z0-9-]+\.push\.apple\.com|[a-z0-9-]+\.notify\.windows\.com))/[\w./:=?%&+~-]{1,1000}",
    re.ASCII,
)
_KEPT_SECONDS = 3 * 86_400  # by the service, for a browser that is off
_TOKEN_SECONDS = 3600


def _on_this_machine(url: str) -> str:
    if not is_loopback_url(url):
        raise ValueError("it must be an address on this machine")
    return url


class PushSettings(SettingsGroup):
    base_url: Annotated[BaseUrl, AfterValidator(_on_this_machine)] | None = Field(
        None, validation_alias="PUSH_BASE_URL"
    )


def is_push_address(address: str) -> bool:
    return bool(_ADDRESS.fullmatch(address))


def new_keys() -> dict[str, str]:
    """The pair by which push services know us. A browser is given the public one."""
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
    from py_vapid import Vapid, b64urlencode

    pair = Vapid()
    pair.generate_keys()
    public = b64urlencode(pair.public_key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint))
    return {"private": pair.private_pem().decode(), "public": public}


class Push(ServiceClient):
    def __init__(self, settings: PushSettings, private_key: str, contact: str) -> None:
        """`contact` is a `mailto:` or `https:` address at which a push service could reach the operator."""
        self._base_url, self._private_key, self._contact = settings.base_url, private_key, contact
        super().__init__(settings.base_url)  # which follows no redirect

    def send(self, address: str, keys: Mapping[str, str], content: Mapping[str, str], topic: str) -> None:
        """A message replaces a waiting one of the same `topic`."""
        from py_vapid import Vapid
        from pywebpush import WebPusher, WebPushException

        if not (known := _ADDRESS.fullmatch(address)):
            raise Unreachable("It is not the address of a known push service.")
        try:
            body = WebPusher({"endpoint": address, "keys": dict(keys)}).encode(json.dumps(content).encode())["body"]
        except (WebPushException, ValueError):
            raise Unreachable("The browser's keys are not valid.") from None
        claims = {"aud": known[1], "sub": self._contact, "exp": int(time.time()) + _TOKEN_SECONDS}
        signer = Vapid(Vapid.from_pem(self._private_key.encode()).private_key, conf={"no-strict": True})
        headers = {**signer.sign(claims), "TTL": str(_KEPT_SECONDS), "Topic": topic, "Content-Encoding": "aes128gcm"}
        url = redirected(address, self._base_url)
        reply = request(self.client, known[2], "POST", url, content=body, headers=headers)
        if reply.status_code in (httpx.codes.NOT_FOUND, httpx.codes.GONE):
            raise Unreachable("The browser has unsubscribed.")
        if reply.status_code == httpx.codes.TOO_MANY_REQUESTS:
            wait = reply.headers.get("Retry-After", "")
            raise RateLimited(int(wait) if wait.isdecimal() else 60, is_global=False)
        if not reply.is_success:
            raise NotDelivered(f"{known[2]} answered HTTP {reply.status_code}.")
