"""The routes that answer with a document: the site's page, shared links, feeds, sheets and what crawlers want."""

import time
import zlib
from contextlib import suppress
from functools import cache, partial
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.apps.site import pictures
from bazaarghost_dagster.apps.site.allowance import Allowance
from bazaarghost_dagster.apps.site.feeds import name_feed
from bazaarghost_dagster.apps.site.previews import Preview, find_preview, page_named
from bazaarghost_dagster.apps.site.sheets import sheet, sheet_arguments
from bazaarghost_dagster.apps.site.site import Site, forwarding_page
from bazaarghost_dagster.apps.site.sitemap import UNLISTED, robots, sitemap
from bazaarghost_dagster.apps.site.throttle import Throttle
from bazaarghost_dagster.base.errors import BadInput, GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.settings import SiteSettings
from bazaarghost_dagster.stores import cards
from bazaarghost_dagster.stores.search.database import SearchDatabase
from sfot.errors import SfotError
from sfot.vision.typeface import find_font

# How many searches each counts as.
_PICTURE_COST, _SHEET_COST = 5, 20


def page_routes(home: Home, throttle: Throttle, allowance: Allowance) -> list[Route]:
    settings, site = home.settings(SiteSettings), Site(home, server=".")
    headers = {"Content-Security-Policy": f"{site.policy()}; frame-ancestors 'none'"}
    font = cache(partial(find_font, home.values.get("SFOT_FONT")))
    sitemaps: dict[tuple[str, float], bytes] = {}  # the latest, by the site's address and the hour

    def server_url(request: Request) -> str:
        return f"{settings.server_url}/" if settings.server_url else str(request.base_url)

    def site_url(request: Request) -> str:
        return f"{settings.site_url}/" if settings.site_url else server_url(request)

    async def preview(request: Request) -> tuple[Preview, str | None]:
        """With the address of its picture, which changes when that does."""
        if page := page_named(request.query_params):
            # Without the database the page still loads, and explains the trouble itself.
            with suppress(GhostError):
                allowance.spend(request)
                found = await throttle.run(lambda database: find_preview(database, *page))
                query = urlencode([page, ("v", zlib.crc32(repr(found.card).encode()))])
                return found, f"{server_url(request)}preview.png?{query}" if found.card else None
        return Preview(), None

    async def index(request: Request) -> Response:
        unlisted = {"X-Robots-Tag": "noindex"} if request.query_params.keys() & UNLISTED else {}
        return HTMLResponse(site.page(server_url(request), *await preview(request)), headers=headers | unlisted)

    async def share(request: Request) -> Response:
        target = f"{site_url(request)}?{urlencode(request.query_params)}"
        return HTMLResponse(forwarding_page(site_url(request), target, *await preview(request)), headers=headers)

    async def picture(request: Request) -> Response:
        def drawn(database: SearchDatabase) -> bytes | None:
            card = (page := page_named(request.query_params)) and find_preview(database, *page).card
            if not card:
                return None
            return pictures.draw(card, font(), tuple(cards.thumbnail(home, each.id or "") for each in card.board))

        allowance.spend(request, _PICTURE_COST)
        with suppress(GhostError, SfotError):
            if png := await throttle.run(drawn):
                return Response(png, media_type="image/png", headers={"Cache-Control": "max-age=3600"})
        return RedirectResponse("art/icon.png")

    async def robots_txt(request: Request) -> Response:
        return PlainTextResponse(robots("/", f"{server_url(request)}sitemap.xml"))

    async def sitemap_xml(request: Request) -> Response:
        wanted = site_url(request), time.time() // 3600
        if wanted not in sitemaps:
            xml = await throttle.run(lambda database: sitemap(database, wanted[0]))
            sitemaps.clear()
            sitemaps[wanted] = xml
        return Response(sitemaps[wanted], media_type="application/xml")

    async def feed(request: Request) -> Response:
        if not (name := request.query_params.get("name", "").strip()):
            return PlainTextResponse("Name the player: feed.atom?name=NAME", 400)
        allowance.spend(request)
        own_url = f"{server_url(request)}feed.atom?{urlencode({'name': name})}"
        atom = await throttle.run(lambda database: name_feed(database, name, site=site_url(request), own_url=own_url))
        return Response(atom, media_type="application/atom+xml", headers={"Cache-Control": "max-age=300"})

    async def matchups_csv(request: Request) -> Response:
        try:
            arguments = sheet_arguments(request.query_params)
        except BadInput as error:
            return PlainTextResponse(str(error), 400)
        allowance.spend(request, _SHEET_COST)
        return await sheet(throttle, arguments, site_url(request))

    async def thumbnail(request: Request) -> Response:
        if path := cards.thumbnail(home, request.path_params["id"]):
            return FileResponse(path, media_type="image/webp", headers={"Cache-Control": "max-age=86400"})
        return Response(status_code=404)

    routes = {"": index, "index.html": index, "share": share, "feed.atom": feed, "preview.png": picture}
    routes |= {"robots.txt": robots_txt, "sitemap.xml": sitemap_xml}
    routes |= {"matchups.csv": matchups_csv, "cards/{id}.webp": thumbnail}
    return [Route(f"/{path}", answer) for path, answer in routes.items()]
