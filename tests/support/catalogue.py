"""A small drawn catalogue in a home, and a stand-in for How Bazaar."""

import io

from bazaarghost_dagster.demo.double.faults import Faults
from bazaarghost_dagster.demo.double.messages import Response, json_response
from bazaarghost_dagster.demo.double.server import Server
from bazaarghost_dagster.pipeline.catalog import card_sources
from bazaarghost_dagster.stores import cards
from tests.support.cards import draw_art, item, write_catalogue

ITEMS = [
    item("Oar", "Small", "Sailor"),
    item("Anchor", "Medium", "Sailor"),
    item("Galleon", "Large", "Sailor"),
    item("Cog", "Small", "Tinker"),
    item("Blue Shield", "Medium", "Tinker"),
    item("Apple", "Small"),
]


def put_catalogue(home, items=ITEMS):
    """Add a source, and return the home's cards by id. An id is the name in lower case, with dashes: `blue-shield`."""
    folder = write_catalogue(home.folder("drawn") / str(len(cards.sources(home))), items)
    assert not card_sources.update(home, [str(folder)]).failures
    return cards.read(home)


class HowBazaarDouble:
    """Its list and its pictures on one host. `pictures` holds bytes by id."""

    HOST = "www.howbazaar.gg"

    def __init__(self, items):
        self.faults, self.pictures, self._edition = Faults(), {}, 0
        self.list_cards(items)
        self._server = Server(0, {self.HOST: self._answer}, self.faults)
        self.address = f"{self._server.base_url}/{self.HOST}"

    def list_cards(self, items):
        self._edition += 1
        self.listing = {"version": f"v{self._edition}", "data": [each | {"tags": ["Tool"]} for each in items]}
        for each in items:
            if each["id"] not in self.pictures:
                draw_art(each["name"]).save(picture := io.BytesIO(), "AVIF", speed=10, max_threads=1)
                self.pictures[each["id"]] = picture.getvalue()

    def take_log(self):
        """The last part of each path that was asked for since the last call, with its status."""
        log = self._server.log
        return [(each.path.rpartition("/")[2], each.status) for each in [log.popleft() for _ in range(len(log))]]

    def close(self):
        self._server.stop()

    def _answer(self, request):
        if request.path == "/api/items":
            is_held = request.headers.get("if-none-match") == self.listing["version"]
            return Response(304) if is_held else json_response(self.listing)
        picture = self.pictures.get(request.path.removeprefix("/images/items/").removesuffix(".avif"))
        return Response(404) if picture is None else Response(200, picture, "image/avif")
