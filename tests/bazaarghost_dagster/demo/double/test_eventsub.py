import pytest

from bazaarghost_dagster.demo.double import CHATTING
from bazaarghost_dagster.demo.double.eventsub import is_deliverable
from bazaarghost_dagster.platforms.twitch.subscriptions import VERSIONS

IN_ORDER = ["stream.online", "channel.update", "stream.offline"]


@pytest.fixture
def channel(twitch, helix, webhook):
    channel = twitch.add_channel("ana")
    for kind, version in VERSIONS.items():
        helix.subscribe(kind, version, channel.id, webhook.url, webhook.secrets[0])
    twitch.eventsub.flush()
    return channel


def stream(twitch, channel):
    twitch.go_live(channel)
    twitch.change_game(channel, CHATTING)
    twitch.go_offline(channel)
    twitch.eventsub.flush()


def types(webhook):
    return [delivery.subscription_type for delivery in webhook.of_kind("notification")]


def test_events_arrive_signed_in_wall_time_whatever_the_clock_says(twitch, channel, webhook):
    twitch.clock.advance(86_400)
    stream(twitch, channel)
    stream(twitch, twitch.add_channel("unsubscribed"))
    assert types(webhook) == IN_ORDER
    assert {delivery.user_id for delivery in webhook.received} == {channel.id}


def test_duplicates_come_under_the_same_id_and_another(twitch, channel, webhook):
    twitch.eventsub.duplicate_rate = 1
    stream(twitch, channel)
    ids = [delivery.message_id for delivery in webhook.of_kind("notification")]
    assert (len(ids), len(set(ids))) == (9, 6)


def test_events_can_be_lost(twitch, channel, webhook):
    twitch.eventsub.loss_rate = 1
    stream(twitch, channel)
    assert types(webhook) == []


def test_events_can_be_overtaken(twitch, channel, webhook):
    twitch.eventsub.reorder_rate = 1
    stream(twitch, channel)
    assert types(webhook) == [*IN_ORDER[1:], IN_ORDER[0]]


def test_held_events_can_be_released_backwards(twitch, channel, webhook):
    twitch.eventsub.hold()
    stream(twitch, channel)
    assert types(webhook) == []
    twitch.eventsub.release(reverse=True)
    twitch.eventsub.flush()
    assert types(webhook) == IN_ORDER[::-1]


def test_repeated_failures_revoke(twitch, channel, webhook):
    webhook.secrets = []
    twitch.eventsub.retries = twitch.eventsub.failures_to_revoke = 1
    twitch.go_live(channel)
    twitch.eventsub.flush()
    assert [each.message.type for each in twitch.eventsub.deliveries][3:] == ["notification"] * 2 + ["revocation"] * 2
    assert twitch.eventsub.subscriptions[0].status == "notification_failures_exceeded"


def test_a_ban_revokes(twitch, channel, webhook):
    twitch.ban(channel)
    twitch.eventsub.flush()
    assert [delivery.status for delivery in webhook.of_kind("revocation")] == ["user_removed"] * 3


@pytest.mark.parametrize("url", ["https://hooks.example/", "http://127.0.0.1.example/", "http://localhost@a.example/"])
def test_only_loopback_callbacks_count_as_reachable(url):
    assert not is_deliverable(url)
