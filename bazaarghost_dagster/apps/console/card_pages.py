"""The catalogue of cards: its sources, and how much of the boards it names."""

from contextlib import suppress

from starlette.requests import Request
from starlette.routing import Route

from bazaarghost_dagster.apps.console.framing import Pages, Values
from bazaarghost_dagster.base.errors import LakeDamaged
from bazaarghost_dagster.platforms import howbazaar
from bazaarghost_dagster.stores import Stores, cards
from bazaarghost_dagster.stores.lake.board_figures import RECENT_SCANS, recent_figures


def routes(pages: Pages) -> list[Route]:
    return [pages.route("/cards", "cards.html", _cards)]


def _cards(stores: Stores, _: Request) -> Values:
    sources, figures = cards.sources(stores.home), None
    with suppress(LakeDamaged):  # which the overview reports
        figures = recent_figures(stores)
    return {
        "sources": sources,
        "has_how_bazaar": any(source.address == howbazaar.ADDRESS for source in sources),
        "is_updating": stores.home.is_locked(cards.UPDATE_LOCK),
        "figures": figures,
        "recent_scans": RECENT_SCANS,
    }
