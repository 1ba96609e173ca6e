"""Make the application's EventSub subscriptions match a list of channels."""

import hmac
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.ports import is_loopback_url
from bazaarghost_dagster.platforms.base import CredentialsRefused, PlatformError
from bazaarghost_dagster.platforms.twitch.helix import Helix
from bazaarghost_dagster.platforms.twitch.models import Subscription
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings

VERSIONS = {"stream.online": "1", "stream.offline": "1", "channel.update": "2"}
WORKING = ("enabled", "webhook_callback_verification_pending")
OUTAGES_IN_A_ROW = 5


@dataclass(frozen=True)
class Reconciliation:
    created: int
    deleted: int
    failed: dict[str, str]  # why, by user id
    fingerprint: str | None


def reconcile(
    helix: Helix, settings: TwitchSettings, user_ids: Iterable[str], *, fingerprint_in_force: str | None
) -> Reconciliation:
    """Twitch never shows a subscription's secret, so the caller keeps the fingerprint from one call to the next.

    The new one is returned once no older subscription is left. A channel that cannot be subscribed to does not hold
    it back, or every call would replace everyone else's subscriptions again.
    """
    callback, secret = webhook(settings)
    fingerprint = hmac.new(secret.encode(), callback.encode(), "sha256").hexdigest()
    run = _Run(helix, callback, secret, secret_is_current=fingerprint == fingerprint_in_force)
    wanted = dict.fromkeys(user_ids)
    failed: dict[str, str] = {}
    outages = 0
    # Dropped channels go first, to make room under the cost ceiling.
    for user_id in [*(run.existing.keys() - wanted), *wanted]:
        if not run.needs_work(user_id, wanted=user_id in wanted):
            continue
        if outages == OUTAGES_IN_A_ROW:
            failed[user_id] = "Not tried, because Twitch kept failing."
            continue
        try:
            run.mend(user_id, wanted=user_id in wanted)
            outages = 0
        except CredentialsRefused:
            raise
        except PlatformError as error:
            failed[user_id] = str(error)
            # Here a 429 can be about one channel alone: too many subscriptions of a kind.
            outages = outages + 1 if error.is_outage and error.status != 429 else 0
    settled = run.secret_is_current or not any(run.existing.values())
    return Reconciliation(run.created, run.deleted, failed, fingerprint if settled else fingerprint_in_force)


def webhook(settings: TwitchSettings) -> tuple[str, str]:
    """The callback and the secret, checked against Twitch's rules before anything is deleted for their sake."""
    callback = settings.eventsub_callback or ""
    secret = settings.eventsub_secret.get_secret_value() if settings.eventsub_secret else ""
    if not (secret.isascii() and 10 <= len(secret) <= 100):
        raise BadInput("TWITCH_EVENTSUB_SECRET must be 10 to 100 ASCII characters.")
    try:
        parts = urlsplit(callback)
        public = (parts.port or 443, parts.scheme) == (443, "https") and bool(parts.hostname)
        acceptable = public or (bool(settings.base_url) and is_loopback_url(callback))
    except ValueError:
        acceptable = False
    if not acceptable:
        raise BadInput("TWITCH_EVENTSUB_CALLBACK must be an https:// address on port 443.")
    return callback, secret


class _Run:
    def __init__(self, helix: Helix, callback: str, secret: str, *, secret_is_current: bool) -> None:
        self._helix = helix
        self._callback = callback
        self._secret = secret
        self.secret_is_current = secret_is_current
        self.created = self.deleted = 0
        # Those from before this run that are still there, by user id.
        self.existing: defaultdict[str, list[Subscription]] = defaultdict(list)
        for subscription in filter(_is_our_kind, helix.subscriptions()):
            self.existing[subscription.user_id].append(subscription)

    def needs_work(self, user_id: str, *, wanted: bool) -> bool:
        present = self.existing[user_id]
        expected = sorted(VERSIONS) if wanted else []
        return sorted(each.type for each in present) != expected or not all(map(self._is_sound, present))

    def mend(self, user_id: str, *, wanted: bool) -> None:
        kept = {each.type: each for each in self.existing[user_id] if wanted and self._is_sound(each)}
        for subscription in [each for each in self.existing[user_id] if each not in kept.values()]:
            self._delete(subscription)
        for kind in VERSIONS if wanted else ():
            if kind not in kept:
                self._create(kind, user_id)

    def _is_sound(self, subscription: Subscription) -> bool:
        return (
            self.secret_is_current
            and subscription.status in WORKING
            and subscription.version == VERSIONS[subscription.type]
            and subscription.callback == self._callback
        )

    def _delete(self, subscription: Subscription) -> None:
        self._helix.unsubscribe(subscription.id)
        self.existing[subscription.user_id].remove(subscription)
        self.deleted += 1

    def _create(self, kind: str, user_id: str) -> None:
        try:
            self._helix.subscribe(kind, VERSIONS[kind], user_id, self._callback, self._secret)
        except PlatformError as error:
            if error.status != 409:
                raise
            # The list missed one, or a reply was lost. Its secret is unknown either way.
            rivals = [each for each in self._helix.subscriptions(user_id) if _is_our_kind(each) and each.type == kind]
            self.existing[user_id] += rivals
            for rival in rivals:
                self._delete(rival)
            self._helix.subscribe(kind, VERSIONS[kind], user_id, self._callback, self._secret)
        self.created += 1


def _is_our_kind(subscription: Subscription) -> bool:
    return subscription.type in VERSIONS and subscription.method == "webhook"
