"""`control.eventsub_inbox`: the webhook stores Twitch's messages, and `live_streams` takes them."""

from dataclasses import dataclass

from bazaarghost_dagster.stores.control.database import records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass(frozen=True)
class Message:
    message_id: str
    kind: str
    subscription_type: str | None
    streamer_id: str | None
    status: str | None


def store(control: Connection, message: Message) -> None:
    """A message id seen before is ignored."""
    query = """
        insert into control.eventsub_inbox (message_id, kind, subscription_type, streamer_id, status)
        values (%(message_id)s, %(kind)s, %(subscription_type)s, %(streamer_id)s, %(status)s) on conflict do nothing
    """
    control.execute(query, vars(message))


def take_new(control: Connection) -> list[Message]:
    # Twitch's retries are refused after ten minutes, so a day of ids is ample.
    control.execute("delete from control.eventsub_inbox where handled_at < now() - interval '1 day'")
    query = "update control.eventsub_inbox set handled_at = now() where handled_at is null returning *"
    return records(control, Message, query)


def latest_revocation(control: Connection) -> str | None:
    query = """
        select message_id from control.eventsub_inbox where kind = 'revocation' and handled_at is not null
        order by received_at desc limit 1
    """
    message_id: str | None = scalar(control, query)
    return message_id
