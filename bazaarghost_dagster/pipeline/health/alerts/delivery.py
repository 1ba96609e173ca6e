"""Send what is due about the incidents in Postgres. Each is marked only once it is sent, so an outage loses nothing."""

from datetime import timedelta

from bazaarghost_dagster.pipeline.health.alerts.episodes import Episode, Incident, episodes_of
from bazaarghost_dagster.pipeline.health.alerts.webhook import Webhook, WebhookFailed
from bazaarghost_dagster.pipeline.health.kinds import ALERTS_UNDELIVERED
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

# Discord allows about five in two seconds.
MESSAGES_AT_A_TIME = 4


def deliver(control: Connection, webhook: Webhook | None, calm: timedelta) -> None:
    """Stops at the first failure, which keeps the messages in order."""
    try:
        _deliver(control, webhook, calm)
    except WebhookFailed as error:
        key_values.note(control, ALERTS_UNDELIVERED, str(error))
        raise
    key_values.forget(control, ALERTS_UNDELIVERED)


def _deliver(control: Connection, webhook: Webhook | None, calm: timedelta) -> None:
    now, sent = scalar(control, "select now()"), 0
    rows = control.execute(
        """
        select incident_id, key, message, opened_at, closed_at, opening_sent_at is not null as is_announced
        from control.incidents where closing_sent_at is null
        """
    )
    for episode in episodes_of([Incident(**row) for row in rows], calm):
        if sent >= MESSAGES_AT_A_TIME:
            return
        is_announced = episode.is_announced
        if webhook and episode.deserves_announcing(now):
            webhook.send(episode.opening())
            _mark(control, episode, "opening_sent_at")
            is_announced, sent = True, sent + 1
        if episode.is_over(now, calm):
            if webhook and is_announced:
                webhook.send(episode.recovery())
                sent += 1
            # Marked even if nothing was sent, so that a webhook set later does not get old news.
            _mark(control, episode, "closing_sent_at")


def _mark(control: Connection, episode: Episode, column: str) -> None:
    ids = [incident.incident_id for incident in episode.incidents]
    control.execute(f"update control.incidents set {column} = now() where incident_id = any(%s)", [ids])
