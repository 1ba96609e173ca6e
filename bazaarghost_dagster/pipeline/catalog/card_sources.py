"""Add, update and remove the sources of cards, and build the workers' index from all of them."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import httpx

from bazaarghost_dagster.base.errors import AlreadyInUse, BadInput, GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted, printable
from bazaarghost_dagster.base.worker import CARD_INDEX
from bazaarghost_dagster.pipeline.catalog import card_copies
from bazaarghost_dagster.pipeline.catalog.card_copies import Contents, UsableCard
from bazaarghost_dagster.platforms import howbazaar
from bazaarghost_dagster.stores import Stores, cards
from bazaarghost_dagster.stores.cards import Source
from bazaarghost_dagster.stores.control import waiting_work
from sfot.cards.catalogue import LIST_NAME, MAX_CARDS
from sfot.cards.index import index_digest, write_index
from sfot.cards.records import Card
from sfot.errors import SfotError

HOW_BAZAAR = "howbazaar"


@dataclass(frozen=True)
class Update:
    sources: list[Source]  # those that were tried
    cards: int  # in the index
    has_changed: bool
    failures: Mapping[str, GhostError | SfotError]  # by address


def address_of(given: str) -> str:
    """One spelling for each source: a site's URL without its list's path, or a folder's whole path."""
    if not given.strip() or printable(given) != given:
        raise BadInput(f"A source is a folder, the address of a site, or `{HOW_BAZAAR}`.")
    if given.lower() == HOW_BAZAAR:
        return howbazaar.ADDRESS
    if "://" not in given:
        path = Path(given).resolve()
        return str(path.parent if path.name == LIST_NAME else path)
    try:
        url = httpx.URL(given)
    except httpx.InvalidURL as error:
        raise BadInput(f"That is not the address of a site: {error}.") from None
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise BadInput("A site's address starts with http:// or https://, and has no password, `?` or `#`.")
    if url.host in ("howbazaar.gg", "www.howbazaar.gg"):
        return howbazaar.ADDRESS
    return str(url).rstrip("/").removesuffix(howbazaar.LIST_PATH)


def update(home: Home, given: Sequence[str] = (), advance: Callable[[int, int], None] = lambda *_: None) -> Update:
    """Add or update these sources, or with none given, update all. One that fails keeps the cards that it had."""
    addresses = [address_of(each) for each in given]
    with _alone(home):
        listed = {source.address: source for source in cards.sources(home)}
        tried = [listed.get(address, Source(address)) for address in dict.fromkeys(addresses or listed)]
        fetched, failures = dict[str, Contents](), dict[str, GhostError | SfotError]()
        held = {address: set(card_copies.listed_cards(cards.copy_of(home, each))) for address, each in listed.items()}
        for place, source in enumerate(tried):
            try:
                contents = card_copies.fetch(source, cards.copy_of(home, source), advance)
                _check(source, contents, held | {source.address: set(contents.cards)})
            except (GhostError, SfotError) as error:
                failures[source.address], tried[place] = error, replace(source, problem=printable(str(error)))
            else:
                fetched[source.address], held[source.address] = contents, set(contents.cards)
                tried[place] = Source(
                    source.address, datetime.now(UTC), contents.version, len(contents.cards), tuple(contents.skipped)
                )
        # A new source that failed is not listed, so that a mistyped one is not asked every week.
        listed |= {source.address: source for source in tried if source.address in listed | fetched}
        before = _digest(home)
        total = len(_build(home, list(listed.values()), fetched)) if listed else 0
        return Update(tried, total, _digest(home) != before, failures)


def ask_for(home: Home, given: str) -> None:
    """List a source without reading it, for the next update to do."""
    with _alone(home), home.lock(cards.LOCK):
        listed, address = cards.sources(home), address_of(given)
        if all(source.address != address for source in listed):
            cards.save_sources(home, [*listed, Source(address)])


def remove(stores: Stores, given: str) -> str:
    """Delete a source and its pictures, and say what is left. Its cards' names stay known."""
    home, address = stores.home, address_of(given)
    with _alone(home):
        listed, copy = cards.sources(home), cards.copy_of(home, Source(address))
        kept = [source for source in listed if source.address != address]
        # A first update that failed leaves the pictures that it got, for the next to go on from.
        if kept == listed and not copy.exists():
            raise BadInput(f"{address} is not a source of cards: see `bazaarghost cards list`.")
        total = len(indexed := _build(home, kept, {}))
        others = (card_copies.pictured_ids(cards.copy_of(home, source)) for source in kept)
        with home.lock(cards.LOCK):
            for card_id in card_copies.pictured_ids(copy).difference(indexed, *others):
                cards.thumbnail_path(home, card_id).unlink(missing_ok=True)
            shutil.rmtree(copy, ignore_errors=True)
    left = f"New scans use {counted(total, 'card')}." if total else "New scans read no boards."
    waiting_work.announce(stores.control, f"Removed {address}.", "cards")
    return f"Removed {address}. {left}"


@contextmanager
def _alone(home: Home) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(home.lock(cards.UPDATE_LOCK, wait=False))
        except BlockingIOError:
            raise AlreadyInUse("The cards are being updated now. Try again in a few minutes.") from None
        for left_by_a_kill in (home.path / cards.FOLDER).rglob(".*.partial"):
            left_by_a_kill.unlink()
        yield


def _check(source: Source, contents: Contents, ids_by_source: Mapping[str, set[str]]) -> None:
    if not contents.cards:
        raise BadInput(f"{source.address} has no usable card. {' '.join(contents.skipped[:1])}".strip())
    if len(set().union(*ids_by_source.values())) > MAX_CARDS:
        raise BadInput(f"With {source.address}, the catalogue would pass its limit of {MAX_CARDS:,} cards.")


def _build(home: Home, sources: Sequence[Source], fetched: Mapping[str, Contents]) -> set[str]:
    """Names and thumbnails are written before the index, so that a scan never finds a card that the site lacks.

    Returns the ids in the index.
    """
    copies = {source.address: cards.copy_of(home, source) for source in sources}
    usable: dict[str, UsableCard] = {}
    known = list(cards.read(home).values())
    for address, copy in copies.items():
        of_source = (fetched.get(address) or card_copies.read_copy(copy)).cards
        usable |= _under_first_ids(of_source, [*known, *(each.card for each in usable.values())])
    # In the order of their ids, so that the same cards make the same index.
    ordered = [usable[card_id] for card_id in sorted(usable)]
    with home.lock(cards.LOCK):
        for each in ordered:
            cards.write(cards.thumbnail_path(home, each.card.id), each.thumbnail)
        cards.remember(home, [each.card for each in ordered])
        for address, contents in fetched.items():
            card_copies.keep_list(copies[address], contents)
        cards.save_sources(home, sources)
        if ordered:
            write_index([(each.card, each.art) for each in ordered], home.path / CARD_INDEX)
        else:
            (home.path / CARD_INDEX).unlink(missing_ok=True)
    return set(usable)


def _under_first_ids(of_source: Mapping[str, UsableCard], known: Sequence[Card]) -> dict[str, UsableCard]:
    """A card that another source has listed under another id keeps that id, so that its fights stay together."""
    first_ids = {(card.name.casefold(), card.size): card.id for card in reversed(known)}
    renamed: dict[str, UsableCard] = {}
    for card_id, each in of_source.items():
        first_id = first_ids.get((each.card.name.casefold(), each.card.size), card_id)
        new_id = card_id if first_id in of_source or first_id in renamed else first_id
        renamed[new_id] = replace(each, card=replace(each.card, id=new_id))
    return renamed


def _digest(home: Home) -> str | None:
    path = cards.index_file(home)
    return index_digest(path) if path else None
