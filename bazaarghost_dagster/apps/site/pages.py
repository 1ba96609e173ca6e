"""The routes that answer with a document: the site's page, shared links and feeds."""

from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.apps.site.api import failure_response
from bazaarghost_dagster.apps.site.feeds import name_feed
from bazaarghost_dagster.apps.site.previews import HOME_PREVIEW, Preview, find_preview
from bazaarghost_dagster.apps.site.settings import SiteSettings
from bazaarghost_dagster.apps.site.site import Site, forwarding_page
from bazaarghost_dagster.apps.site.throttle import Gate
from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home


class Pages:
    def __init__(self, home: Home, gate: Gate) -> None:
        self._gate = gate
        self._settings = home.settings(SiteSettings)
        self._site = Site.of(home, server=".")
        self._headers = {"Content-Security-Policy": f"{self._site.policy()}; frame-ancestors 'none'"}

    def routes(self) -> list[Route]:
        return [
            Route("/", self._index),
            Route("/index.html", self._index),
            Route("/share", self._share),
            Route("/feed.atom", self._feed),
        ]

    async def _index(self, request: Request) -> Response:
        page = self._site.page(self._server_address(request), await self._preview(request))
        return HTMLResponse(page, headers=self._headers)

    async def _share(self, request: Request) -> Response:
        site = self._site_address(request)
        target = f"{site}?{urlencode(request.query_params)}"
        return HTMLResponse(forwarding_page(site, target, await self._preview(request)), headers=self._headers)

    async def _feed(self, request: Request) -> Response:
        name = request.query_params.get("name", "").strip()
        if not name:
            return PlainTextResponse("Name the player: feed.atom?name=NAME", 400)
        site = self._site_address(request)
        own_url = f"{self._server_address(request)}feed.atom?{urlencode({'name': name})}"
        try:
            feed = await self._gate.run(lambda database: name_feed(database, name, site=site, own_url=own_url))
        except GhostError as error:
            return failure_response(error)
        return Response(feed, media_type="application/atom+xml", headers={"Cache-Control": "max-age=300"})

    async def _preview(self, request: Request) -> Preview:
        if not request.query_params:
            return HOME_PREVIEW
        try:
            return await self._gate.run(lambda database: find_preview(database, request.query_params))
        except GhostError:
            # The page still loads, and explains the trouble itself.
            return HOME_PREVIEW

    def _server_address(self, request: Request) -> str:
        return f"{self._settings.server_url}/" if self._settings.server_url else str(request.base_url)

    def _site_address(self, request: Request) -> str:
        return f"{self._settings.site_url}/" if self._settings.site_url else self._server_address(request)
