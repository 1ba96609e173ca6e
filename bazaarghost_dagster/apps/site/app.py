"""Assemble the public server."""

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from bazaarghost_dagster.apps.discord.endpoint import discord_route
from bazaarghost_dagster.apps.serving import with_default_headers
from bazaarghost_dagster.apps.site.allowance import Allowance
from bazaarghost_dagster.apps.site.api import FAILURE_HANDLERS, api_app
from bazaarghost_dagster.apps.site.eventsub import eventsub_route
from bazaarghost_dagster.apps.site.pages import page_routes
from bazaarghost_dagster.apps.site.site import WEB
from bazaarghost_dagster.apps.site.throttle import Throttle
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.settings import SiteSettings
from bazaarghost_dagster.stores.search.database import SearchDatabase

_HEADERS = {
    # Files keep their names between releases, so a browser must ask whether its copy is current.
    "Cache-Control": "no-cache",
    "Referrer-Policy": "strict-origin-when-cross-origin",
    "X-Content-Type-Options": "nosniff",
}
# A service worker serves only the folder that it lies in, so these cannot be in one of their own.
_TOP_FILES = ("notifications.js", "manifest.webmanifest")


def create_app(home: Home, database: SearchDatabase) -> Starlette:
    settings = home.settings(SiteSettings)
    throttle, allowance = Throttle(database), Allowance(settings.searches_per_second)

    async def health(_: Request) -> Response:
        await throttle.run(check_database)
        return JSONResponse({"status": "ok"})

    return Starlette(
        routes=[
            Route("/healthz", health),
            eventsub_route(home),
            discord_route(home, throttle.run),
            Mount("/rest/v1", api_app(throttle, allowance)),
            *page_routes(home, throttle, allowance),
            *(Route(f"/{name}", StaticFiles(directory=WEB)) for name in _TOP_FILES),
            *(Mount(f"/{folder.name}", StaticFiles(directory=folder)) for folder in WEB.iterdir() if folder.is_dir()),
        ],
        middleware=[
            Middleware(ProxyHeadersMiddleware, settings.trusted_proxies),
            Middleware(with_default_headers, _HEADERS),
            Middleware(GZipMiddleware, compresslevel=4),
        ],
        exception_handlers=FAILURE_HANDLERS,
    )


def check_database(database: SearchDatabase) -> None:
    database.rpc("get_vod", {"id": ""})
