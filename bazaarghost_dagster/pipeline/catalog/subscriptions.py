"""Keep the EventSub subscriptions equal to the vetted list."""

import hmac

from bazaarghost_dagster.pipeline.catalog.clients import open_helix
from bazaarghost_dagster.platforms.twitch.eventsub import Delivery
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.platforms.twitch.subscriptions import Reconciliation, reconcile
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values, streamers
from bazaarghost_dagster.stores.control.incidents import SUBSCRIPTION_REVOKED, close_incident, open_incident
from bazaarghost_dagster.stores.postgres.connection import Connection

_FINGERPRINT = "eventsub_fingerprint"
_RECONCILED = "eventsub_reconciled"
_REVOKED = "eventsub_revoked"


def reconcile_subscriptions(stores: Stores) -> Reconciliation | None:
    """None where there is no public address to deliver to, and polling does the work alone."""
    if (wanted := _wanted_state(stores)) is None:
        return None
    control, settings = stores.control, stores.home.settings(TwitchSettings)
    with open_helix(stores) as helix:
        # A banned channel cannot be subscribed to, and would count as a failure for ever.
        existing = [user.id for user in helix.users(ids=streamers.vetted_ids(control, "twitch"))]
        outcome = reconcile(helix, settings, existing, fingerprint_in_force=key_values.recall(control, _FINGERPRINT))
    key_values.note(control, _FINGERPRINT, outcome.fingerprint)
    key_values.note(control, _RECONCILED, wanted)
    if not outcome.failed:
        close_incident(control, SUBSCRIPTION_REVOKED)
    return outcome


def are_subscriptions_stale(stores: Stores) -> bool:
    """Whether the vetted list or the webhook has changed, or Twitch has revoked one, since they were reconciled."""
    return _wanted_state(stores) not in (None, key_values.recall(stores.control, _RECONCILED))


def take_event(control: Connection, event: Delivery) -> None:
    """Whatever it says, it only calls for a refresh of its channel: events repeat and come out of order."""
    with control.transaction():
        streamers.call_for_refresh(control, event.user_id)
        if event.kind == "revocation":
            key_values.note(control, _REVOKED, event.message_id)
            message = (
                f"Twitch revoked {event.subscription_type} for channel {event.user_id} ({event.status}). "
                "Polling covers the channel until the subscription is renewed."
            )
            open_incident(control, SUBSCRIPTION_REVOKED, message)


def _wanted_state(stores: Stores) -> str | None:
    settings = stores.home.settings(TwitchSettings)
    if not (settings.eventsub_callback and settings.eventsub_secret):
        return None
    state = (
        settings.eventsub_callback,
        streamers.vetted_ids(stores.control, "twitch"),
        key_values.recall(stores.control, _REVOKED),
    )
    return hmac.new(settings.eventsub_secret.get_secret_value().encode(), repr(state).encode(), "sha256").hexdigest()
