"""Chromium cannot reach its push service, so the double gives the subscription and DevTools carries the message."""

import json

import pytest
from playwright.sync_api import expect

from bazaarghost_dagster.platforms.push import Push, PushSettings, new_keys

IN_FULL_CHROMIUM = True  # The headless shell shows no notifications.
SUBSCRIBE = """given => { PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
    if (applicationServerKey !== given.key) throw new Error("another key");
    return { endpoint: given.endpoint, toJSON: () => given, unsubscribe: async () => true };
} }"""


@pytest.fixture
def own_context(browser):
    with browser.new_context(permissions=["notifications"]) as context:
        yield context


def take_follows(site):
    requests = site.database.rpc("read_reports")
    site.database.rpc("acknowledge_reports", {"ids": ",".join(str(each["id"]) for each in requests)})
    return [json.loads(each["suggested_name"]) for each in requests]


def test_one_tap_follows_a_message_shows_and_one_tap_stops(site, stream, own_context):
    twitch, keys, page = stream[0], new_keys(), own_context.new_page()
    site.database.rpc("publish_site", {"batch": {"push_key": keys["public"]}})
    device = twitch.push.subscribe(keys["public"])
    given = {"key": keys["public"], "endpoint": device.address, "keys": device.keys}
    page.add_init_script(f"({SUBSCRIBE})({json.dumps(given)})")
    devtools, registrations = own_context.new_cdp_session(page), []
    devtools.on("ServiceWorker.workerRegistrationUpdated", lambda event: registrations.extend(event["registrations"]))
    devtools.send("ServiceWorker.enable")

    page.goto(f"{site.url}?q=veteren")
    page.get_by_text("Follow veteren instead").click()
    expect(page.get_by_role("button", name="Notify me of veteren")).to_be_visible()
    page.get_by_role("button", name="Notify me of Veteran").click()
    expect(page.get_by_role("button", name="Stop notifying")).to_be_visible()
    [asked] = take_follows(site)
    assert asked["names"] == ["Veteran"]

    with Push(PushSettings.read(twitch.messaging_environment()), keys["private"], "mailto:a@example.org") as push:
        push.send(asked["address"], asked["keys"], {"title": "Hi", "body": "<b>", "page": "?q=a", "tag": "t"}, "t")
    ours = next(each for each in registrations if each["scopeURL"] == site.url)
    target = {"origin": site.url, "registrationId": ours["registrationId"]}
    devtools.send("ServiceWorker.deliverPushMessage", target | {"data": json.dumps(device.received[0])})
    shown = page.evaluate(
        """async () => {
            for (let tries = 0; tries < 200; tries++) {
                const [shown] = await (await navigator.serviceWorker.ready).getNotifications();
                if (shown) return [shown.title, shown.body, shown.data];
                await new Promise(resolve => setTimeout(resolve, 50));
            }
        }"""
    )
    assert shown == ["Hi", "<b>", "?q=a"]

    page.goto(site.url)
    page.get_by_role("button", name="Stop following Veteran").click()
    expect(page.get_by_label("Followed in this browser")).to_be_hidden()
    assert [each["names"] for each in take_follows(site)] == [[]]


def test_an_iphone_is_told_what_to_do(served, browser):
    with browser.new_context(user_agent="Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X)") as context:
        page = context.new_page()
        page.add_init_script("delete window.PushManager")
        page.goto(f"{served.url}?q=Veteran")
        page.get_by_role("button", name="Notify me").click()
        expect(page.get_by_role("dialog")).to_contain_text("Add to Home Screen")
        expect(page.get_by_role("dialog").get_by_text("Follow by feed")).to_be_visible()
