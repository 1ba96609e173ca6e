"""The routes that answer with a document: the site's page, shared links and feeds."""

from contextlib import suppress
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.apps.site.api import failure_response
from bazaarghost_dagster.apps.site.feeds import name_feed
from bazaarghost_dagster.apps.site.previews import Preview, find_preview
from bazaarghost_dagster.apps.site.site import Site, forwarding_page
from bazaarghost_dagster.apps.site.throttle import Throttle
from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.settings import SiteSettings


def page_routes(home: Home, throttle: Throttle) -> list[Route]:
    settings, site = home.settings(SiteSettings), Site.of(home, server=".")
    headers = {"Content-Security-Policy": f"{site.policy()}; frame-ancestors 'none'"}

    def server_url(request: Request) -> str:
        return f"{settings.server_url}/" if settings.server_url else str(request.base_url)

    def site_url(request: Request) -> str:
        return f"{settings.site_url}/" if settings.site_url else server_url(request)

    async def preview(request: Request) -> Preview:
        if request.query_params:
            # Without the database the page still loads, and explains the trouble itself.
            with suppress(GhostError):
                return await throttle.run(lambda database: find_preview(database, request.query_params))
        return Preview()

    async def index(request: Request) -> Response:
        return HTMLResponse(site.page(server_url(request), await preview(request)), headers=headers)

    async def share(request: Request) -> Response:
        target = f"{site_url(request)}?{urlencode(request.query_params)}"
        return HTMLResponse(forwarding_page(site_url(request), target, await preview(request)), headers=headers)

    async def feed(request: Request) -> Response:
        if not (name := request.query_params.get("name", "").strip()):
            return PlainTextResponse("Name the player: feed.atom?name=NAME", 400)
        own_url = f"{server_url(request)}feed.atom?{urlencode({'name': name})}"
        try:
            atom = await throttle.run(
                lambda database: name_feed(database, name, site=site_url(request), own_url=own_url)
            )
        except GhostError as error:
            return failure_response(error)
        return Response(atom, media_type="application/atom+xml", headers={"Cache-Control": "max-age=300"})

    return [Route("/", index), Route("/index.html", index), Route("/share", share), Route("/feed.atom", feed)]
