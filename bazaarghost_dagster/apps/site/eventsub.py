"""`POST /eventsub`: verify, note, answer."""

from datetime import UTC, datetime

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.catalog.subscriptions import take_event
from bazaarghost_dagster.platforms.twitch.eventsub import MAX_BODY_BYTES, Delivery, Rejected, verify
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores.control.database import open_control


def eventsub_route(home: Home) -> Route:
    settings = home.settings(TwitchSettings)
    secrets = [s.get_secret_value() for s in (settings.eventsub_secret, settings.eventsub_previous_secret) if s]

    def store(sent: Delivery) -> None:
        with open_control(home) as control:
            take_event(control, sent)

    async def receive(request: Request) -> Response:
        try:
            delivery = verify(request.headers, await request.body(), secrets, datetime.now(UTC))
            if delivery.kind == "challenge":
                return PlainTextResponse(delivery.challenge)
            await run_in_threadpool(store, delivery)
        except Rejected as rejection:
            return PlainTextResponse(rejection.reason, rejection.status)
        except TransientError:
            return PlainTextResponse("The database is unreachable; send it again.", 503)
        return Response(status_code=204)

    return Route("/eventsub", receive, methods=["POST"], max_body_size=MAX_BODY_BYTES)
