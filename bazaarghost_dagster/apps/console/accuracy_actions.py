"""What the buttons of the review queues and of the held names do."""

from typing import Any, get_args

from bazaarghost_dagster.apps.console.forms import Fields, Notice
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.publishing import holding, reviewing
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.held_names import Decision
from bazaarghost_dagster.stores.control.reviews import Queue
from bazaarghost_dagster.stores.lake.reviews import Verdict


def review(stores: Stores, fields: Fields) -> Notice:
    queue, verdict = _one_of(Queue, fields["queue"]), _one_of(Verdict, fields["verdict"])
    reviewing.review(stores, queue, fields["matchup"], fields["shown"], verdict, fields["name"])
    return Notice("Saved.")


def undo_review(stores: Stores, fields: Fields) -> Notice:
    reviewing.undo_review(stores, _one_of(Queue, fields["queue"]), fields["matchup"])
    return Notice("Undone. The plate is back in its queue.")


def decide_held(stores: Stores, fields: Fields) -> Notice:
    [held] = holding.find(stores.control, fields["name"], fields["subject"])
    return Notice(holding.decide(stores.control, held, _one_of(Decision, fields["decision"])))


def _one_of(choices: object, value: str) -> Any:
    if value not in get_args(choices):
        raise BadInput(f"Choose one of {', '.join(get_args(choices))}.")
    return value
