"""The buttons about cards. None takes a folder: the console must not give access to this machine's files."""

from bazaarghost_dagster.apps.console.forms import Fields, Notice
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import waiting_work


def add_how_bazaar(stores: Stores, fields: Fields) -> Notice:
    from bazaarghost_dagster.pipeline.catalog import card_sources  # which loads OpenCV

    card_sources.ask_for(stores.home, card_sources.HOW_BAZAAR)
    return update_cards(stores, fields)


def update_cards(stores: Stores, _: Fields) -> Notice:
    waiting_work.ask(stores.control, "job", jobs.CARDS)
    return Notice("Asked for. A site's first update takes a few minutes.", is_fleeting=True)


def remove_cards(stores: Stores, fields: Fields) -> Notice:
    from bazaarghost_dagster.pipeline.catalog import card_sources

    return Notice(card_sources.remove(stores, fields["source"]))
