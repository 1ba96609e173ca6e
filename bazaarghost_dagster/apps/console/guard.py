"""Who may use the console: the password, and the defences against other sites open in the operator's browser."""

import base64
import hmac
import time
from collections import deque

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from bazaarghost_dagster.base.ports import is_loopback_url

MAX_BODY_BYTES = 16 * 1024
WRONG_PASSWORDS_A_MINUTE = 20

SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "private, no-cache",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, password: str | None) -> None:
        self._app = app
        self._password = password
        self._wrong_at: deque[float] = deque(maxlen=WRONG_PASSWORDS_A_MINUTE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            refusal = self._check_password(headers, self._password) if self._password else _check_host(headers)
            if refusal is None and scope["method"] not in ("GET", "HEAD"):
                refusal = _check_origin(headers)
        await (refusal or self._app)(scope, receive, send)

    def _check_password(self, headers: Headers, password: str) -> Response | None:
        """The host needs no check here: a browser sends the password only to the host name it was typed for."""
        # The right password is refused too, or the answer would still tell a guesser which it is.
        if len(self._wrong_at) == WRONG_PASSWORDS_A_MINUTE and time.monotonic() - self._wrong_at[0] < 60:
            return PlainTextResponse("Too many wrong passwords. Try again in a minute.", 429, {"Retry-After": "60"})
        offered = _offered_password(headers)
        if offered is not None:
            if hmac.compare_digest(offered, password.encode()):
                return None
            self._wrong_at.append(time.monotonic())
        challenge = {"WWW-Authenticate": 'Basic realm="Bazaar Ghost console", charset="UTF-8"'}
        return PlainTextResponse("Give any user name, and the console's password.", 401, challenge)


def _offered_password(headers: Headers) -> bytes | None:
    scheme, _, encoded = headers.get("authorization", "").partition(" ")
    try:
        return base64.b64decode(encoded).partition(b":")[2] if scheme.lower() == "basic" else None
    except ValueError:
        return None


def _check_host(headers: Headers) -> Response | None:
    """Against DNS rebinding, in which another site points its own name at this machine."""
    if is_loopback_url(f"//{headers.get('host', '')}"):
        return None
    return PlainTextResponse("Without BAZAARGHOST_CONSOLE_PASSWORD the console answers only as localhost.", 403)


def _check_origin(headers: Headers) -> Response | None:
    """Forms carry a token as well, which covers browsers that send neither header."""
    if site := headers.get("sec-fetch-site"):
        is_ours = site == "same-origin"
    else:
        is_ours = "origin" not in headers or headers["origin"].partition("://")[2] == headers.get("host")
    return None if is_ours else PlainTextResponse("Requests from other sites are refused.", 403)
