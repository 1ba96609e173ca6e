"""What search engines are shown: streamers and videos, and no player's page."""

from collections.abc import Iterator
from itertools import chain, islice
from urllib.parse import urlencode
from xml.etree.ElementTree import Element, SubElement, tostring

from bazaarghost_dagster.stores.search.database import SearchDatabase
from bazaarghost_dagster.stores.search.published import all_rows

MOST_PAGES = 50_000  # the protocol's limit
UNLISTED = ("q", "player", "matchup", "at")  # each names a player
_PAGE_SIZE = 500


def robots(folder: str, sitemap_url: str | None) -> str:
    """`folder` is the site's path. Chat apps may still fetch any link, to show its preview."""
    closed = [f"Disallow: {folder}*{mark}{name}=" for name in (*UNLISTED, "name") for mark in "?&"]
    previewers = [f"User-agent: {name}" for name in ("Discordbot", "Twitterbot", "facebookexternalhit")]
    listed = [f"Sitemap: {sitemap_url}"] if sitemap_url else []
    return "\n".join(["User-agent: *", *closed, "", *previewers, "Allow: /", "", *listed, ""])


def sitemap(database: SearchDatabase, site: str) -> bytes:
    def listed(kind: str, function: str) -> Iterator[tuple[str, str | None]]:
        for row in all_rows(database, function, {"page_size": _PAGE_SIZE, "after": ""}, cursor="id"):
            yield f"?{urlencode({kind: row['id']})}", row["latest_at"]

    fixed = [("", None), ("?page=streamers", None), ("?page=cards", None), ("?page=about", None)]
    pages = chain(fixed, listed("streamer", "list_streamers"), listed("vod", "list_vods"))
    root = Element("urlset", xmlns="http://www.sitemaps.org/schemas/sitemap/0.9")
    for query, changed_at in islice(pages, MOST_PAGES):
        entry = SubElement(root, "url")
        SubElement(entry, "loc").text = site + query
        if changed_at:
            SubElement(entry, "lastmod").text = changed_at
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))
