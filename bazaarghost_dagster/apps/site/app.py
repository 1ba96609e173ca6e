"""Assemble the public server, and run it."""

import logging
import socket

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bazaarghost_dagster.apps.site.api import api_app, failure_response
from bazaarghost_dagster.apps.site.eventsub import eventsub_route
from bazaarghost_dagster.apps.site.pages import Pages
from bazaarghost_dagster.apps.site.site import WEB
from bazaarghost_dagster.apps.site.throttle import Gate
from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.search.database import SearchDatabase

_DEFAULT_HEADERS = {
    # Files keep their names between releases, so a browser must ask whether its copy is current.
    "Cache-Control": "no-cache",
    "Referrer-Policy": "strict-origin-when-cross-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(home: Home, database: SearchDatabase) -> Starlette:
    gate = Gate(database)

    async def health(_: Request) -> Response:
        try:
            await gate.run(check_database)
        except GhostError as error:
            return failure_response(error)
        return JSONResponse({"status": "ok"})

    return Starlette(
        routes=[
            Route("/healthz", health),
            eventsub_route(home),
            Mount("/rest/v1", api_app(gate)),
            *Pages(home, gate).routes(),
            *(Mount(f"/{folder.name}", StaticFiles(directory=folder)) for folder in WEB.iterdir() if folder.is_dir()),
        ],
        middleware=[Middleware(_with_default_headers), Middleware(GZipMiddleware, compresslevel=4)],
    )


def check_database(database: SearchDatabase) -> None:
    database.rpc("get_vod", {"id": ""})


def run(app: Starlette, listener: socket.socket) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # No access log: it would record who searched for whom.
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, server_header=False, ws="none", timeout_graceful_shutdown=5
    )
    # Accepted sockets inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    uvicorn.Server(config).run([listener])


def _with_default_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _DEFAULT_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, send_with_headers)

    return wrapped
