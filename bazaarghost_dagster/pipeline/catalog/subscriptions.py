"""Keep the EventSub subscriptions equal to the vetted list."""

from bazaarghost_dagster.pipeline.catalog.clients import open_helix
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.platforms.twitch.subscriptions import Reconciliation, reconcile
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.control.incidents import SUBSCRIPTION_REVOKED, close_incident

_FINGERPRINT = "eventsub_fingerprint"


def reconcile_subscriptions(stores: Stores) -> Reconciliation | None:
    """None where there is no public address to deliver to, and polling does the work alone."""
    settings = stores.home.settings(TwitchSettings)
    if not (settings.eventsub_callback and settings.eventsub_secret):
        return None
    vetted = column(stores.control, "select streamer_id from control.streamers where vetted_at is not null")
    with open_helix(stores) as helix:
        # A banned channel cannot be subscribed to, and would count as a failure for ever.
        existing = [user.id for user in helix.users(ids=vetted)]
        outcome = reconcile(
            helix, settings, existing, fingerprint_in_force=key_values.recall(stores.control, _FINGERPRINT)
        )
    key_values.note(stores.control, _FINGERPRINT, outcome.fingerprint)
    if not outcome.failed:
        close_incident(stores.control, SUBSCRIPTION_REVOKED)
    return outcome
