"""From a scan to a browser, through the double of a push service."""

import time

import pytest

from bazaarghost_dagster.pipeline.notifying.delivery import notify
from bazaarghost_dagster.pipeline.publishing.site_facts import new_keys, push_keys
from bazaarghost_dagster.platforms.messaging import NotDelivered, Unreachable
from bazaarghost_dagster.platforms.push import Push, SubscriptionRefused
from bazaarghost_dagster.platforms.settings import PushSettings
from bazaarghost_dagster.stores.control import followers, key_values, outbox
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support.messaging import tell


@pytest.fixture
def index(index):
    index.home.values.update(index.twitch.messaging_environment())
    return index


def subscribe(index, name="Marrow", key=None):
    ours = push_keys(index.control)["public"]
    browser = index.twitch.push.subscribe(key or ours)
    follower_id = followers.enrol(index.control, "push", browser.address, browser.keys)
    followers.follow(index.control, follower_id, followers.Follow(name, True, None))
    return browser


def addresses(index):
    return column(index.control, "select address from control.followers order by follower_id")


def test_a_push_is_urgent_and_its_token_serves_for_an_hour(index):
    browser = subscribe(index)
    for age in (0, 3500, 3601):
        tokens = key_values.recall(index.control, "push_tokens") or {}
        aged = {key: token | {"made_at": time.time() - age} for key, token in tokens.items()}
        key_values.note(index.control, "push_tokens", aged)
        index.add(["Marrow"])
        tell(index)
    first, second, third = index.twitch.push.headers
    assert (first["urgency"], len(browser.received)) == ("high", 3)
    assert first["authorization"] == second["authorization"] != third["authorization"]


def test_subscriptions_for_another_key_are_dropped_and_hold_up_no_other(index):
    for _ in range(6):
        subscribe(index, key=new_keys()["public"])
    good = subscribe(index)
    index.add(["Marrow"])
    assert (tell(index).dropped, addresses(index), index.incidents()) == (6, [good.address], [])

    subscribe(index, "Alone", key=new_keys()["public"])
    index.add(["Alone"])
    assert (tell(index).dropped, addresses(index)) == (1, [good.address])


@pytest.mark.parametrize(("status", "reason"), [(403, "BadJwtToken"), (400, "VapidPkHashMismatch"), (404, "Not here")])
def test_a_refusal_of_everyone_drops_nobody_and_gives_its_reason(index, status, reason):
    subscribe(index), subscribe(index)
    index.add(["Marrow"])
    index.twitch.faults.add(host="fcm.googleapis.com", status=status, body=f'{{"reason":"{reason}"}}')
    assert reason in tell(index).problems["push"]
    assert (len(addresses(index)), index.incidents()) == (2, ["notifying_failed:push"])
    index.twitch.faults.clear()
    outbox.retry_now(index.control)
    assert notify(index.stores).sent == 2


def test_losing_our_key_drops_nobody_until_the_new_one_is_in_use(index):
    old = subscribe(index)
    key_values.forget(index.control, "push_keys")
    index.add(["Marrow"])
    assert (tell(index).postponed, addresses(index)) == (1, [old.address])
    new = subscribe(index)
    index.add(["Marrow"])
    outbox.retry_now(index.control)
    assert (tell(index).sent, addresses(index)) == (1, [new.address])


def test_a_browser_follows_through_the_inbox_and_is_dropped_when_it_has_gone(index):
    index.add(["Tavern"])
    index.publish()
    with open_search_database(index.home, public=True) as search:
        browser = index.twitch.push.subscribe(search.rpc("push_key")["key"])
        search.rpc("set_push_follows", {"address": browser.address, **browser.keys, "names": "Marrow"})
        index.control.execute("update search.reports set created_at = now() - interval '2 minutes'")
        [vod] = index.add(["Marrow"])
        index.publish()
        index.control.execute("update control.news set searchable_at = searchable_at - interval '1 minute'")
        search.rpc("set_push_follows", {"address": browser.address, **browser.keys, "names": "Marrow,Other"})
    notify(index.stores)
    assert [(each["body"].partition(" Played")[0], each["page"]) for each in browser.received] == [
        ("Marrow met Lantern.", f"?matchup={vod.id}-100")
    ]
    assert index.in_search("select id from search.reports") == []

    browser.is_subscribed = False
    index.add(["Other"])
    assert (tell(index).dropped, column(index.control, "select address from control.followers")) == (1, [])


@pytest.mark.parametrize(
    "address",
    [
        "http://fcm.googleapis.com/fcm/send/a",
        "https://fcm.googleapis.com.example.org/a",
        "https://fcm.googleapis.com@example.org/a",
        "https://fcm.googleapis.com:8443/a",
        "https://example.org/.push.apple.com/a",
    ],
)
def test_only_known_push_services_are_called(twitch, address):
    keys, settings = new_keys(), PushSettings.read(twitch.messaging_environment())
    with Push(settings, keys["private"], "mailto:a@example.org") as push, pytest.raises(Unreachable, match="known"):
        push.send(address, twitch.push.subscribe(keys["public"]).keys, {}, "topic")
    assert twitch.requests() == []


@pytest.mark.parametrize(
    ("reply", "is_about_the_subscription"),
    [
        ({"status": 401, "body": '{"errno":109,"message":"VAPID public key mismatch"}'}, True),
        (
            {"status": 401, "headers": {"X-WNS-ERROR-DESCRIPTION": "The public key used to sign JWT does not match"}},
            True,
        ),
        ({"status": 401, "body": '{"errno":109,"message":"Invalid VAPID token"}'}, False),
        ({"status": 500, "body": "VapidPkHashMismatch"}, False),
    ],
)
def test_each_services_way_of_naming_another_key(twitch, reply, is_about_the_subscription):
    keys, settings = new_keys(), PushSettings.read(twitch.messaging_environment())
    browser = twitch.push.subscribe(keys["public"])
    twitch.faults.add(**reply)
    with Push(settings, keys["private"], "mailto:a@example.org") as push, pytest.raises(NotDelivered) as raised:
        push.send(browser.address, browser.keys, {}, "topic")
    assert isinstance(raised.value, SubscriptionRefused) == is_about_the_subscription
