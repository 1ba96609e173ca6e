"""App tokens and the rate limit that guard Helix."""

import math
import secrets
import time
from datetime import datetime, timedelta
from urllib.parse import parse_qsl

from bazaarghost_dagster.demo.double.messages import Refusal, Request, Response, json_response
from bazaarghost_dagster.demo.double.world import World

CLIENT_ID = "double-client-id"
CLIENT_SECRET = "double-client-secret"


class OAuth:
    def __init__(self, world: World) -> None:
        self._world = world
        self.tokens: dict[str, datetime] = {}

    def __call__(self, request: Request) -> Response:
        if (request.method, request.path) != ("POST", "/oauth2/token"):
            raise Refusal(404, "Not found")
        form = dict(parse_qsl(request.body.decode(errors="replace")))
        if form.get("grant_type") != "client_credentials":
            raise Refusal(400, "invalid grant type")
        if form.get("client_id") != CLIENT_ID:
            raise Refusal(400, "invalid client")
        if form.get("client_secret") != CLIENT_SECRET:
            raise Refusal(403, "invalid client secret")
        token, life = secrets.token_hex(15), self._world.quirks.token_seconds
        self.tokens[token] = self._world.clock.now() + timedelta(seconds=life)
        return json_response({"access_token": token, "expires_in": life, "token_type": "bearer"})

    def check(self, request: Request) -> None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        expiry = self.tokens.get(token)
        if scheme != "Bearer" or expiry is None or expiry <= self._world.clock.now():
            raise Refusal(401, "Invalid OAuth token")
        if request.headers.get("client-id") != CLIENT_ID:
            raise Refusal(401, "Client ID and OAuth token do not match")


class Bucket:
    """Refills in wall time, because that is what a client waits by."""

    def __init__(self, world: World) -> None:
        self._quirks = world.quirks
        self._spent = 0.0
        self._updated = time.time()

    def take(self) -> tuple[bool, dict[str, str]]:
        """Spend a point if there is one. Return whether there was, and the headers that tell what is left."""
        now, limit = time.time(), self._quirks.rate_limit
        per_second = limit / self._quirks.rate_window_seconds
        self._spent = min(limit, max(0.0, self._spent - (now - self._updated) * per_second))
        self._updated = now
        granted = self._spent + 1 <= limit
        self._spent += granted
        return granted, {
            "Ratelimit-Limit": str(limit),
            "Ratelimit-Remaining": str(math.floor(limit - self._spent)),
            "Ratelimit-Reset": str(math.ceil(now + self._spent / per_second)),
        }
