"""The EventSub inbox. The webhook stores; the live sensor drains."""

from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.platforms.twitch.eventsub import Delivery
from bazaarghost_dagster.stores.control.incidents import SUBSCRIPTION_REVOKED, open_incident
from bazaarghost_dagster.stores.control.job_requests import request_job
from bazaarghost_dagster.stores.postgres.connection import Connection


def store(control: Connection, delivery: Delivery) -> None:
    """A message id seen before is ignored."""
    control.execute(
        """
        insert into control.eventsub_inbox (message_id, kind, subscription_type, streamer_id, status)
        values (%s, %s, %s, %s, %s) on conflict do nothing
        """,
        [delivery.message_id, delivery.kind, delivery.subscription_type, delivery.user_id, delivery.status],
    )


def drain(control: Connection) -> None:
    """Turn each new message into a look at its channel, whatever it says: events repeat and come out of order."""
    with control.transaction():
        messages = control.execute(
            "update control.eventsub_inbox set handled_at = now() where handled_at is null returning *"
        ).fetchall()
        if not messages:
            return
        control.execute(
            """
            update control.streamers set look_at = now(), unsettled_looks = 0
            where streamer_id = any(%s) and vetted_at is not null
            """,
            [[message["streamer_id"] for message in messages]],
        )
        for message in messages:
            if message["kind"] == "revocation":
                request_job(control, jobs.SUBSCRIBE)
                open_incident(
                    control,
                    SUBSCRIPTION_REVOKED,
                    f"Twitch revoked {message['subscription_type']} for channel {message['streamer_id']} "
                    f"({message['status']}). Polling covers the channel until the subscription is renewed.",
                )
        # Twitch's retries are refused after ten minutes, so a day of ids is ample.
        control.execute("delete from control.eventsub_inbox where handled_at < now() - interval '1 day'")
