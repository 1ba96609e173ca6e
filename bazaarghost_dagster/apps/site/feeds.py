"""An Atom feed of a name's matchups."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode
from xml.etree.ElementTree import Element, SubElement, tostring

from bazaarghost_dagster.apps.site.previews import describe_matchup
from bazaarghost_dagster.stores.search.database import SearchDatabase

ENTRIES = 50
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def name_feed(database: SearchDatabase, name: str, *, site: str, own_url: str) -> bytes:
    """Doubtful and half-covered names are in it, since they may be the player; prefixes and near spellings are not."""
    rows = database.rpc("player_news", {"name": name, "page_size": ENTRIES})

    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(feed, "id", f"urn:bazaarghost:name:{quote(name, safe='')}")
    _add(feed, "title", f"{name} on Bazaar Ghost")
    _add(feed, "updated", _updated(rows[0]) if rows else _today())
    _add(feed, "icon", f"{site}art/icon.png")
    _add(SubElement(feed, "author"), "name", "Bazaar Ghost")
    SubElement(feed, "link", rel="self", href=own_url)
    SubElement(feed, "link", href=f"{site}?{urlencode({'q': name})}")
    for row in rows:
        entry, words = SubElement(feed, "entry"), describe_matchup(row)
        _add(entry, "id", f"urn:bazaarghost:matchup:{quote(row['id'], safe='')}")
        _add(entry, "title", words.title)
        _add(entry, "updated", _updated(row))
        _add(entry, "summary", words.description)
        SubElement(entry, "link", href=f"{site}?{urlencode({'matchup': row['id']})}")
        SubElement(entry, "link", rel="related", href=_NOT_XML.sub("", row["url"]))
    return bytes(tostring(feed, encoding="utf-8", xml_declaration=True))


def _updated(row: Mapping[str, Any]) -> str:
    """A fight is news when it is indexed, however long ago it was played."""
    return row["indexed_at"] or row["played_at"] or row["checked_at"] or _today()


def _today() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d}T00:00:00+00:00"


def _add(parent: Element, tag: str, text: str) -> None:
    SubElement(parent, tag).text = _NOT_XML.sub("", text)
