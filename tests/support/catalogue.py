"""A small drawn catalogue in a home."""

from bazaarghost_dagster.stores import cards
from sfot.cards.catalogue import read_catalogues
from sfot.cards.index import write_index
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
    """Return the home's cards by id. An id is the name in lower case, with dashes: `blue-shield`."""
    source = write_catalogue(home.folder("drawn") / str(len(list(home.folder("drawn").iterdir()))), items)
    found, _ = read_catalogues([source])
    for card, _ in found:
        draw_art(card.name).resize((48 * card.size, 96)).save(home.folder("cards/thumbnails") / f"{card.id}.webp")
    cards.remember(home, [card for card, _ in found])
    write_index(found, home.folder("cards") / "index.npz")
    return cards.read(home)
