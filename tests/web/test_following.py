"""Chromium cannot reach its push service, so the double gives the subscription and DevTools carries the message."""

import json

import pytest
from playwright.sync_api import expect

from bazaarghost_dagster.pipeline.publishing.site_facts import new_keys
from bazaarghost_dagster.platforms.push import Push
from bazaarghost_dagster.platforms.settings import PushSettings

IN_FULL_CHROMIUM = True  # The headless shell shows no notifications.
# `localStorage.pushService` makes it refuse, or never answer.
SUBSCRIBE = """given => {
    const reach = async () => {
        if (localStorage.pushService === "refuses") throw new DOMException("away", "AbortError");
        if (localStorage.pushService === "hangs") await new Promise(() => {});
    };
    const unsubscribe = async () => delete localStorage.subscribed;
    const subscription = { endpoint: given.endpoint, toJSON: () => given, unsubscribe };
    PushManager.prototype.getSubscription = async () => (localStorage.subscribed ? subscription : null);
    PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
        await reach();
        if (applicationServerKey !== given.key) throw new Error("another key");
        localStorage.subscribed = true;
        return subscription;
    };
}"""
INBOX_FULL = {"status": 429, "json": {"code": "PT429", "message": "Your share of the inbox is full for now."}}


@pytest.fixture
def own_context(browser):
    with browser.new_context(permissions=["notifications"], viewport={"width": 390, "height": 800}) as context:
        yield context


class Follower:
    """A page whose browser can subscribe."""

    def __init__(self, site, twitch, context):
        self.site, self.keys, self.page = site, new_keys(), context.new_page()
        site.database.rpc("publish_site", {"batch": {"push_key": self.keys["public"]}})
        self.device = twitch.push.subscribe(self.keys["public"])
        given = {"key": self.keys["public"], "endpoint": self.device.address, "keys": self.device.keys}
        self.page.add_init_script(f"({SUBSCRIBE})({json.dumps(given)})")
        self.devtools, self.workers = context.new_cdp_session(self.page), []
        self.devtools.on("ServiceWorker.workerRegistrationUpdated", lambda e: self.workers.extend(e["registrations"]))
        self.devtools.send("ServiceWorker.enable")

    def deliver(self, message):
        ours = next(each for each in self.workers if each["scopeURL"] == self.site.url)
        target = {"origin": self.site.url, "registrationId": ours["registrationId"]}
        self.devtools.send("ServiceWorker.deliverPushMessage", target | {"data": json.dumps(message)})

    def next_lists(self):
        for _ in range(200):
            if requests := take_follows(self.site):
                return [each["names"] for each in requests]
            self.page.wait_for_timeout(50)
        return []


@pytest.fixture
def follower_of_two(served, stream, own_context):
    follower = Follower(served, stream[0], own_context)
    follower.page.goto(f"{served.url}?player=Veteran,Rookie")
    follower.page.get_by_role("button", name="Notify me").click()
    expect(follower.page.get_by_role("button", name="Stop notifying")).to_be_visible()
    assert follower.next_lists() == [["Veteran", "Rookie"]]
    return follower


def take_follows(site):
    requests = site.database.rpc("read_reports")
    site.database.rpc("acknowledge_reports", {"ids": ",".join(str(each["id"]) for each in requests)})
    return [json.loads(each["suggested_name"]) for each in requests]


def test_one_tap_follows_a_message_shows_and_one_tap_stops(site, stream, own_context):
    follower = Follower(site, stream[0], own_context)
    twitch, keys, page = stream[0], follower.keys, follower.page

    page.goto(f"{site.url}?q=veteren")
    page.get_by_text("Follow veteren instead").click()
    expect(page.get_by_role("button", name="Notify me of veteren")).to_be_visible()
    page.get_by_role("button", name="Notify me of Veteran").click()
    expect(page.get_by_role("button", name="Stop notifying")).to_be_visible()
    [asked] = take_follows(site)
    assert asked["names"] == ["Veteran"]

    with Push(PushSettings.read(twitch.messaging_environment()), keys["private"], "mailto:a@example.org") as push:
        push.send(asked["address"], asked["keys"], {"title": "Hi", "body": "<b>", "page": "?q=a", "tag": "t"}, "t")
    follower.deliver(follower.device.received[0])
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
    assert follower.next_lists() == [[]]


@pytest.mark.thorough
@pytest.mark.parametrize("trouble", ["refuses", "hangs"])
def test_stopping_needs_no_push_service(follower_of_two, trouble):
    page = follower_of_two.page
    page.evaluate("trouble => localStorage.pushService = trouble", trouble)
    page.reload()
    for name, left in (("Rookie", ["Veteran"]), ("Veteran", [])):
        page.get_by_role("button", name=f"Stop following {name}").click()
        expect(page.locator("#toast")).to_have_text(f"No more notifications about {name}.")
        assert follower_of_two.next_lists() == [left]


@pytest.mark.thorough
@pytest.mark.parametrize("occasion", ["visit", "message"])
def test_a_stop_that_the_inbox_refuses_is_sent_at_the_next(follower_of_two, occasion):
    page = follower_of_two.page
    page.route("**/set_push_follows", lambda route: route.fulfill(**INBOX_FULL), times=1)
    page.get_by_role("button", name="Stop following Rookie").click()
    expect(page.locator("#toast")).to_contain_text("This browser keeps trying")
    expect(page.get_by_label("Followed in this browser").get_by_role("link")).to_have_text(["Veteran"])
    if occasion == "visit":
        page.reload()
    else:
        page.goto("about:blank")
        follower_of_two.deliver({"title": "Hi", "body": "", "page": "", "tag": "t"})
    assert follower_of_two.next_lists() == [["Veteran"]]


def test_stopping_every_name_needs_no_inbox_and_following_again_outlasts_the_unsent_stop(follower_of_two):
    page = follower_of_two.page
    page.route("**/set_push_follows", lambda route: route.fulfill(**INBOX_FULL), times=1)
    page.get_by_role("button", name="Stop notifying").click()
    expect(page.locator("#toast")).to_have_text("No more notifications about Veteran and Rookie.")
    assert page.evaluate("localStorage.subscribed") is None
    assert page.evaluate("caches.match('unsent-stop').then(Boolean)")

    page.get_by_role("button", name="Notify me").press("Enter")
    expect(page.get_by_role("button", name="Stop notifying")).to_be_visible()
    assert follower_of_two.next_lists() == [["Veteran", "Rookie"]]
    assert not page.evaluate("caches.match('unsent-stop').then(Boolean)")


@pytest.mark.thorough
def test_followed_names_widen_no_page(served, own_context):
    page = own_context.new_page()
    names = json.dumps({"names": ["Veteran", "Marrowind_the_second", "W" * 32]})
    page.add_init_script(f"localStorage['following:/'] = {names!r}")
    for query in ("q=Nobody", "q=Veteran", "player=Veteran", ""):
        page.goto(f"{served.url}?{query}")
        expect(page.get_by_role("button", name="Stop following")).to_have_count(3)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), query


def test_an_iphone_is_told_what_to_do(served, browser):
    with browser.new_context(user_agent="Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X)") as context:
        context.grant_permissions(["clipboard-write"])
        page = context.new_page()
        page.add_init_script("delete window.PushManager")
        page.goto(f"{served.url}?q=Veteran")
        page.get_by_role("button", name="Notify me").click()
        expect(page.get_by_role("dialog")).to_contain_text("Add to Home Screen")
        page.get_by_role("dialog").get_by_text("Follow by feed").click()
        expect(page.locator("#toast")).to_contain_text("feed is copied")
        page.locator("#toast").click(trial=True)  # nothing lies over it
        page.get_by_role("button", name="Close").click()
        page.get_by_text("Follow by feed").click()
        expect(page.locator("body > #toast")).to_be_visible()
