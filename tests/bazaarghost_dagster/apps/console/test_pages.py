import base64
import io
import shutil
import subprocess
import sys

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from bazaarghost_dagster.apps.console.framing import PAGE_SIZE
from bazaarghost_dagster.pipeline.health.problems import DAEMON_HEARTBEAT
from bazaarghost_dagster.stores.control import key_values, reports, waiting_work
from bazaarghost_dagster.stores.control.incidents import TEST_FAILED, TWITCH_AUTH, close_incident, open_incident
from bazaarghost_dagster.stores.postgres.connection import connect
from tests.support.ops import add_attempts, add_chunks, add_scanned, add_streamer, ago, open_console
from tests.support.pipeline import catalog, command, finish, seen, vet

MARKUP = '"><b id=injected>{{7*7}}</b>'
PAGES = ("/", "/streamers", "/chunks", "/reports")


def test_an_empty_home_says_how_to_begin(console, control):
    assert "vet a streamer" in console.words("/")
    assert all("The daemon is not running" in console.words(path) for path in PAGES)
    key_values.note(control, DAEMON_HEARTBEAT)
    assert "All is well" in console.words("/")


def test_a_failed_sql_test_shows_here_and_in_status(home, console, control):
    open_incident(control, key := f"{TEST_FAILED}:ids_are_unique", "The test ids_are_unique fails.")
    for text in (console.words("/"), command(home, "status").stdout):
        for expected in ("A SQL test holds VODs back from search", "ids_are_unique fails", "bazaarghost check"):
            assert expected in text
    close_incident(control, key)
    assert "Recently resolved A SQL test holds" in console.words("/")


def test_the_servers_start_without_the_heavy_libraries():
    apps = "import sys, bazaarghost_dagster.apps.console.app, bazaarghost_dagster.apps.site.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", apps], text=True).split()
    assert {"starlette", "dagster", "polars", "deltalake"}.intersection(loaded) == {"starlette"}


def test_chunks_are_found_and_paged(console, control):
    keys = add_scanned(
        control, add_streamer(control), days_ago=1, matchups=2, amount=PAGE_SIZE + 1, scanned_at=ago(hours=1)
    )
    (other,) = add_chunks(control, add_streamer(control, "2", "Crumb"), state="failed")
    assert other in console.words("/chunks")
    first, second = (console.words(f"/chunks?q=lantern&from={start}") for start in (0, PAGE_SIZE))
    assert [key for key in keys if key not in first] == [key for key in keys if key in second] == keys[-1:]
    assert other in console.words(f"/chunks?q=https://www.twitch.tv/videos/{other.partition('_')[0]}")
    assert "No scanned chunks match" in console.words("/chunks?q=%25'&show=;&from=-1")


def test_what_cannot_be_shown_is_said_plainly(console, control, cluster_url):
    paths = ("/streamers/404", "/streamers/404/sheet", "/nowhere", "/chunks?q=%00")
    assert [console.get(path).status_code for path in paths] == [404, 404, 404, 400]
    with connect(cluster_url) as admin:
        admin.execute(f"alter database {control.info.dbname} allow_connections false")
    outage = console.get("/")
    assert outage.status_code == 503
    assert "Cannot reach Postgres" in outage.text


@pytest.fixture
def troubled(stores, twitch):
    """A streamer whose yield has dropped, with markup wherever a stranger's text can be. Returns their id."""
    control, channel, picture = stores.control, twitch.add_channel("lantern"), io.BytesIO()
    vod = twitch.add_vod(channel, duration=3 * 3600, created_at=ago(hours=9))
    vet(stores, channel)
    Image.new("RGB", (160, 40)).save(picture, "JPEG")
    first, *_ = catalog(stores)
    scan = finish(stores, first, seen(100, MARKUP, evidence=base64.b64encode(picture.getvalue()).decode())).scan
    control.execute("update control.chunks set state = 'done', scanned_at = now(), matchups = coalesce(matchups, 0)")
    add_scanned(control, channel.id, days_ago=5, matchups=5)
    failed = add_chunks(control, channel.id, state="failed", error_kind="network", error_message=MARKUP)
    add_attempts(control, failed, "network", error_message=MARKUP)
    control.execute("update control.streamers set display_name = %s, refresh_error = %s", [MARKUP] * 2)
    slot = scan.detections[0].slot
    reports.add(control, "wrong_name", ago(hours=1), f"{vod.id}-{slot}", MARKUP)
    waiting_work.ask(control, "video", f"https://cdn.example/{MARKUP}", vod_id="hls-1")
    open_incident(control, TWITCH_AUTH, MARKUP)
    return channel.id


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs the system's chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def test_on_a_phone_text_stays_text_and_the_buttons_work(browser, console, troubled):
    page, complaints = browser.new_page(base_url=str(console.base_url), viewport={"width": 360, "height": 740}), []
    page.on("console", lambda message: complaints.append(message.text))
    for path in (*PAGES, f"/streamers/{troubled}"):
        page.goto(path)
        assert MARKUP in page.inner_text("main")
        assert page.locator("#injected").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    page.goto("/")
    assert "Yield dropped" in page.inner_text(".dropped")
    assert page.locator(".dropped img").evaluate("image => image.naturalWidth") == 160
    assert page.locator("svg.chart rect.series-2").count() == 1
    page.get_by_role("button", name="Retry failures").click()
    expect(page.locator("#notice")).to_have_text("Queued 1 chunk with fresh attempts.", timeout=60_000)
    assert complaints == []


def test_a_page_keeps_itself_current_and_says_when_it_cannot(browser, home, control):
    page = browser.new_page()
    page.clock.install()
    with open_console(home) as console:
        page.goto(f"{console.base_url}/chunks")
        page.fill("[name=url]", "https://half-typed")
        waiting_work.ask(control, "video", "https://www.twitch.tv/videos/7", vod_id="7")
        page.clock.fast_forward(60_000)
        expect(page.locator("#backfills")).to_contain_text("videos/7", timeout=60_000)
        expect(page.locator("[name=url]")).to_have_value("https://half-typed")
        expect(page.locator("[name=url]")).to_be_focused()
        expect(page.locator("#stale")).to_be_hidden()
        page.route("**/chunks", lambda route: route.abort())
        page.clock.fast_forward(60_000)
        expect(page.locator("#stale")).to_be_visible(timeout=60_000)
