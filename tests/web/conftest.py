"""The site in a browser: from our server, and as static files in a subfolder against Supabase's API."""

import base64
import io
import shutil
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from bazaarghost_dagster.apps.site.export import export_site
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.demo.double import TwitchDouble
from bazaarghost_dagster.stores.search.database import SearchDatabase, open_search_database
from tests.support.catalogue import put_catalogue
from tests.support.site import MARKUP, serving
from tests.support.supabase import board, fight, matchup, migrated, publish, search_home, streamer, vod

expect.set_options(timeout=20_000)


@dataclass
class Installation:
    url: str
    database: SearchDatabase


# Nothing but this machine can be reached, so no test can call the real Twitch or YouTube.
_CHROMIUM_OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
_FIREFOX_OFFLINE = {"network.proxy.type": 0, "network.dns.disabled": True}


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs the system's {names[0]}")


# Playwright's event loop must not outlive the module, or other tests in this process could not start their own.
@pytest.fixture(scope="module")
def browser(request):
    with sync_playwright() as playwright:
        if getattr(request.module, "IN_FIREFOX", False):
            path = program("firefox-esr", "firefox")
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=path, firefox_user_prefs=_FIREFOX_OFFLINE
            )
        else:
            # The shell is the same engine without the browser's windows, which cost as much as our pages do.
            shell = [] if getattr(request.module, "IN_FULL_CHROMIUM", False) else ["chromium-headless-shell"]
            path = program(*shell, "chromium", "chromium-browser", "google-chrome")
            yield playwright.chromium.launch(executable_path=path, args=_CHROMIUM_OFFLINE)


@pytest.fixture(scope="session")
def stream(vod_folder):
    """A Twitch double, and its one VOD, whose id is 100."""
    with TwitchDouble() as twitch:
        yield twitch, twitch.add_vod(twitch.add_channel("lantern"), media=vod_folder, id="100")


SHIPS = board((0, 3, "Galleon"), (4, 1, None), (5, 1, "Apple"))
GEARS = board((2, 1, "Cog"), (3, 2, "Not Drawn"), (9, 1, "Apple"))


def stock(database, twitch, recording):
    now = datetime.now(UTC)
    publish(
        database,
        vod(
            "100",
            fight(
                "Marrow", 12, 8, 5, "ghost", board=SHIPS, hero="Sailor", streamer_board=GEARS, streamer_hero="Tinker"
            ),
            matchup(None, 25, state="masked"),
            matchup("pixel_fox7", 41, rank="silver", confidence=0.5),
            url=f"{twitch.base_url}/www.twitch.tv/videos/100",
            duration=60,
            live=True,
            started_at=(now - timedelta(hours=2)).isoformat(),
            expires_at=(now + timedelta(days=14)).isoformat(),
        ),
        vod("200", *["Regular"] * 25, matchup("Regular", 5000, rank="legend"), streamer=streamer("8", "kettle")),
        vod(
            "300",
            MARKUP,
            "Marr0w",
            matchup("Marr", 9, state="partial", rank=None),
            title=MARKUP * 6,
            confirmed=False,
            streamer=streamer("9", "x", display_name=MARKUP),
        ),
        vod(
            "500",
            fight("Veteran", 100, 10, 6, "streamer", board=SHIPS, hero="Sailor"),
            fight("Veteran", 400, 11, 7, "ghost", board=GEARS, hero="Tinker", streamer_board=[]),
            fight("Rookie", 700, 1, 0, "ghost"),
            matchup("Veteran", 900),
            fight("Veteran", 1200, 3, 1, "ghost"),
            started_at="2026-02-01T12:00:00Z",
        ),
        vod("600", *["Frequent"] * 65, streamer=streamer("8", "kettle")),
        vod("400", "Ancient", checked_at=(now - timedelta(days=30)).isoformat()),
        vod("yt-a_b-1", matchup("Tuber", 3723), platform="youtube", url="https://www.youtube.com/watch?v=a_b-1"),
        vod(
            "hls-1", matchup("Plain", 41), platform="hls", url=twitch.hls_url(recording), streamer=None, started_at=None
        ),
    )
    jpeg = io.BytesIO()
    Image.new("RGB", (200, 60), "brown").save(jpeg, "JPEG")
    crop = {"vod_id": "100", "slot": 12, "jpeg": base64.b64encode(jpeg.getvalue()).decode()}
    database.rpc("publish_crops", {"batch": {"crops": [crop]}})


@contextmanager
def static_host(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def installed(route, database_url, stream, folder):
    twitch, recording = stream
    with ExitStack() as stack:
        home = stack.enter_context(search_home(route, migrated(database_url), folder))
        home = Home(home.path, home.values | twitch.environment() | {"BAZAARGHOST_CONTACT": "ghosts@example.org"})
        database = stack.enter_context(open_search_database(home))
        put_catalogue(home)
        stock(database, twitch, recording)
        if route == "direct":
            url = f"{stack.enter_context(serving(home))}/"
        else:
            export_site(home, folder / "host/ghost")
            url = f"{stack.enter_context(static_host(folder / 'host'))}/ghost/"
        yield Installation(url, database)


@pytest.fixture(scope="session")
def served(new_database, stream, tmp_path_factory):
    with installed("direct", new_database(), stream, tmp_path_factory.mktemp("served")) as installation:
        yield installation


@pytest.fixture(scope="session")
def static(new_database, stream, tmp_path_factory):
    with installed("supabase", new_database(), stream, tmp_path_factory.mktemp("static")) as installation:
        yield installation


@pytest.fixture(params=["served", "static"])
def site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def context(browser):
    if browser.browser_type.name == "firefox":
        return browser.new_context()
    return browser.new_context(reduced_motion="reduce", permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def page(context):
    """Fails the test on a script error or a breach of the content security policy."""
    page = context.new_page()
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
    yield page
    for opened in context.pages:
        opened.close()
    assert not problems


@pytest.fixture
def phone(page):
    page.set_viewport_size({"width": 320, "height": 700})
    return page
