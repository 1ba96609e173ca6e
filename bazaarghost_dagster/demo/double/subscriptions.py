"""Helix's calls that create, list and delete EventSub subscriptions."""

import json
from urllib.parse import urlsplit

from bazaarghost_dagster.demo.double.clock import timestamp
from bazaarghost_dagster.demo.double.eventsub import EventSub, Subscription, is_deliverable
from bazaarghost_dagster.demo.double.messages import Refusal, Request, Response, Service, json_response
from bazaarghost_dagster.demo.double.paging import page
from bazaarghost_dagster.demo.double.world import World

PATH = "/helix/eventsub/subscriptions"
VERSIONS = {"stream.online": "1", "stream.offline": "1", "channel.update": "2", "channel.raid": "1"}
FILTERS = {"status": "status", "type": "type", "user_id": "user_id", "subscription_id": "id"}
MAX_TOTAL_COST = 10_000
MOST_ALIKE = 3


class Subscriptions:
    def __init__(self, world: World, eventsub: EventSub) -> None:
        self._world = world
        self._eventsub = eventsub
        self._all = eventsub.subscriptions

    def routes(self) -> dict[tuple[str, str], Service]:
        return {("POST", PATH): self._create, ("GET", PATH): self._list, ("DELETE", PATH): self._delete}

    def _create(self, request: Request) -> Response:
        new = self._requested(request)
        with self._world.lock:
            active = [each for each in self._all if each.is_active]
            alike = [each for each in active if (each.type, each.user_id) == (new.type, new.user_id)]
            if any(self._world.quirks.other_callback_conflicts or each.callback == new.callback for each in alike):
                raise Refusal(409, "subscription already exists")
            if len(alike) >= MOST_ALIKE or len(active) >= MAX_TOTAL_COST:
                raise Refusal(429, "too many subscriptions")
            self._all.append(new)
            response = json_response({"data": [new.public()], **self._totals()}, 202)
        self._eventsub.challenge(new)
        if self._world.quirks.challenge_precedes_reply:
            self._eventsub.flush()
        return response

    def _requested(self, request: Request) -> Subscription:
        try:
            body = json.loads(request.body)
            transport = body["transport"]
            new = Subscription(
                type=body["type"],
                version=body["version"],
                user_id=body["condition"]["broadcaster_user_id"],
                callback=transport["callback"],
                secret=transport["secret"],
                created_at=timestamp(self._world.clock.now()),
            )
            target = urlsplit(new.callback)
            reachable = (target.port or 443, target.scheme) == (443, "https") or is_deliverable(new.callback)
            channel = self._world.channels.get(new.user_id)
            checks = {
                "invalid subscription type and version": VERSIONS.get(new.type) == new.version,
                "unsupported transport": transport["method"] == "webhook",
                "callback must provide valid https callback with standard port": reachable,
                "secret must be 10 to 100 ASCII characters": new.secret.isascii() and 10 <= len(new.secret) <= 100,
                "unknown user": channel is not None and not channel.banned,
            }
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Refusal(400, "malformed subscription") from None
        for problem, passed in checks.items():
            if not passed:
                raise Refusal(400, problem)
        return new

    def _list(self, request: Request) -> Response:
        given = [name for name in FILTERS if name in request.query]
        if len(given) > 1:
            raise Refusal(400, "cannot specify more than one filter")
        with self._world.lock:
            found = [each for each in self._all if all(getattr(each, FILTERS[n]) == request.get(n) for n in given)]
            listed = page(request, found, Subscription.public, self._world.quirks, default_size=100)
            return json_response({**listed, **self._totals()})

    def _delete(self, request: Request) -> Response:
        with self._world.lock:
            found = next((each for each in self._all if each.id == request.get("id")), None)
            if not found:
                raise Refusal(404, "subscription not found")
            self._all.remove(found)
        return Response(204)

    def _totals(self) -> dict[str, int]:
        cost = sum(each.is_active for each in self._all)
        return {"total": len(self._all), "total_cost": cost, "max_total_cost": MAX_TOTAL_COST}
