import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.platforms.base import CredentialsRefused
from bazaarghost_dagster.platforms.twitch.subscriptions import VERSIONS, reconcile
from tests.support.twitch import settings_for

NEW_SECRET = "the-next-secret"


@pytest.fixture
def sync(twitch, helix, webhook):
    """Reconcile as the pipeline does, keeping the fingerprint between calls."""
    kept = {}

    def run(channels, **keys):
        settings = settings_for(twitch, **{"TWITCH_EVENTSUB_CALLBACK": webhook.url, **keys})
        outcome = reconcile(helix, settings, [each.id for each in channels], fingerprint_in_force=kept.get("print"))
        kept["print"] = outcome.fingerprint
        twitch.eventsub.flush()
        return outcome

    return run


@pytest.fixture
def channels(twitch):
    return [twitch.add_channel(login) for login in ("ana", "bo", "cy")]


def counts(outcome):
    return outcome.created, outcome.deleted, list(outcome.failed)


def assert_subscribed(twitch, channels):
    actual = sorted((each.user_id, each.type, each.version, each.status) for each in twitch.eventsub.subscriptions)
    assert actual == sorted((channel.id, *kind, "enabled") for channel in channels for kind in VERSIONS.items())


def test_follows_the_list_and_then_changes_nothing(twitch, sync, channels):
    twitch.quirks.longest_page, twitch.quirks.challenge_precedes_reply = 2, True
    assert counts(sync(channels[:2])) == (6, 0, [])
    assert counts(sync(channels[1:])) == (3, 3, [])
    assert counts(sync(channels[1:])) == (0, 0, [])
    assert_subscribed(twitch, channels[1:])


def test_replaces_revoked_and_unverified_subscriptions(twitch, sync, channels, webhook):
    sync(channels[:2])
    accepted, webhook.secrets = webhook.secrets, []
    sync(channels)
    webhook.secrets = accepted
    twitch.eventsub.revoke(twitch.eventsub.subscriptions[0])
    assert counts(sync(channels)) == (4, 4, [])
    assert_subscribed(twitch, channels)


def test_a_new_callback_replaces_everything(twitch, sync, channels, webhook):
    sync(channels)
    assert counts(sync(channels, TWITCH_EVENTSUB_CALLBACK=f"{webhook.url}?moved")) == (9, 9, [])
    assert {each.callback for each in twitch.eventsub.subscriptions} == {f"{webhook.url}?moved"}


def test_the_old_fingerprint_stands_while_the_old_secret_is_in_use(twitch, sync, channels, webhook):
    old = sync(channels).fingerprint
    webhook.secrets.append(NEW_SECRET)
    twitch.faults.add(method="DELETE", path=twitch.eventsub.subscriptions[0].id, count=2)
    partial = sync(channels, TWITCH_EVENTSUB_SECRET=NEW_SECRET)
    assert (partial.fingerprint, list(partial.failed)) == (old, [channels[0].id])
    assert sync(channels, TWITCH_EVENTSUB_SECRET=NEW_SECRET).fingerprint != old
    assert {each.secret for each in twitch.eventsub.subscriptions} == {NEW_SECRET}
    assert_subscribed(twitch, channels)


def test_a_banned_channel_neither_stops_nor_churns_the_rest(twitch, sync, channels):
    twitch.ban(channels[0])
    assert "unknown user" in sync(channels).failed[channels[0].id]
    assert counts(sync(channels)) == (0, 0, [channels[0].id])
    assert_subscribed(twitch, channels[1:])


def test_a_subscription_that_the_list_missed_is_replaced(twitch, sync, channels, webhook):
    sync(channels[:1])
    webhook.secrets.append(NEW_SECRET)
    twitch.faults.add(method="GET", path="/eventsub", status=200, body='{"data": []}', count=1)
    assert counts(sync(channels[:1], TWITCH_EVENTSUB_SECRET=NEW_SECRET)) == (3, 3, [])
    assert {each.secret for each in twitch.eventsub.subscriptions} == {NEW_SECRET}


def test_leaves_subscriptions_of_other_types_alone(twitch, sync, helix, channels, webhook):
    helix.subscribe("channel.raid", "1", channels[0].id, webhook.url, webhook.secrets[0])
    sync(channels)
    sync([])
    assert [each.type for each in twitch.eventsub.subscriptions] == ["channel.raid"]


def test_gives_up_when_twitch_is_down(twitch, sync):
    fault = twitch.faults.add(method="POST", path="/eventsub")
    assert len(sync([twitch.add_channel(f"c{number}") for number in range(50)]).failed) == 50
    assert fault.hits == 10


def test_refused_credentials_end_it_at_once(twitch, sync, channels):
    twitch.faults.add(method="POST", path="/eventsub", status=401)
    with pytest.raises(CredentialsRefused):
        sync(channels)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("TWITCH_EVENTSUB_SECRET", "short"),
        ("TWITCH_EVENTSUB_SECRET", "ñ" * 20),
        ("TWITCH_EVENTSUB_CALLBACK", "http://hooks.example/eventsub"),
        ("TWITCH_EVENTSUB_CALLBACK", "https://hooks.example:8443/eventsub"),
        ("TWITCH_EVENTSUB_CALLBACK", "https://hooks.example:port/eventsub"),
    ],
    ids=["short secret", "non-ASCII secret", "http", "another port", "malformed"],
)
def test_settings_that_twitch_would_refuse_delete_nothing(twitch, sync, channels, key, value):
    sync(channels[:1])
    with pytest.raises(BadInput, match=key):
        sync(channels[:1], **{key: value})
    assert_subscribed(twitch, channels[:1])
