"""The console in Chromium, through outages of the double. Where the daemon would act, its functions are called."""

import pytest
from playwright.sync_api import expect

from bazaarghost_dagster.apps.console.app import create_app
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.catalog import unfinished
from bazaarghost_dagster.pipeline.catalog.vods import list_vods
from bazaarghost_dagster.pipeline.health.alerts.conditions import evaluate
from bazaarghost_dagster.pipeline.health.problems import DAEMON_HEARTBEAT
from bazaarghost_dagster.pipeline.scanning import outages
from bazaarghost_dagster.pipeline.scanning.backfilling import ask_for_video, backfill_waiting_videos
from bazaarghost_dagster.pipeline.scanning.backlog import requeue
from bazaarghost_dagster.stores.control import key_values, streamers, waiting_work
from sfot.errors import ErrorKind
from sfot.records import Failure
from tests.support.ops import ago, served
from tests.support.pipeline import attempt, catalog, due_chunks, vet

OUTAGE = Failure(kind=ErrorKind.API_5XX, message="HTTP 503", transient=True)


@pytest.fixture
def visit(index, page):
    index.home.values["BAZAARGHOST_MIN_FREE_DISK_MB"] = "0"
    key_values.note(index.control, DAEMON_HEARTBEAT)
    with served(create_app(index.home)) as url:
        yield lambda path="/": (page.goto(url + path), page)[1]


@pytest.fixture
def channel(index):
    vet(index.stores, channel := index.twitch.add_channel("lantern_lane", display_name="灯笼"))
    return channel


def verdict(visit):
    return visit().locator(".verdict h1").inner_text()


def press(page, name, within="main"):
    with page.expect_navigation():
        page.locator(within).get_by_role("button", name=name, exact=True).first.click()


@pytest.mark.thorough
@pytest.mark.parametrize("host", ["gql.twitch.tv", "api.twitch.tv"])
def test_cataloging_that_an_outage_broke_shows_has_a_button_and_resumes(index, channel, visit, host):
    index.twitch.add_vod(channel, duration=1800, created_at=ago(days=5))
    index.twitch.faults.add(host=host)
    assert catalog(index.stores) == []
    index.twitch.faults.clear()
    list_vods(index.stores, [channel.id], ago(days=3))  # as a live look does

    assert verdict(visit) != "All is well"
    press(visit(), "Catalog now")
    assert [work.subject for work in waiting_work.due(index.control, "job")] == ["refresh_catalog"]
    assert unfinished.is_catalog_due(index.control)
    assert len(catalog(index.stores)) == 1
    assert (verdict(visit), unfinished.is_catalog_due(index.control)) == ("All is well", False)


@pytest.mark.thorough
def test_a_backfill_outlasts_an_outage_follows_a_recording_and_is_done_when_searchable(index, visit, vod_folder):
    def work():
        index.control.execute("update control.waiting_work set not_before = now() where not_before is not null")
        backfill_waiting_videos(index.stores)
        for key in due_chunks(index.stores):
            attempt(index.stores, key)
        sweep(index.stores, "all")
        index.publish()
        return visit("/chunks").locator("#backfills .pill").inner_text()

    twitch = index.twitch
    twitch.clock.freeze()
    vod = twitch.go_live(channel := twitch.add_channel("stranger"), vod_folder, started_ago=40)
    page = visit("/chunks")
    page.get_by_label("Backfill a Twitch").fill(vod.url)
    press(page, "Backfill")
    twitch.faults.add(host="gql.twitch.tv")
    assert (work()[:8], verdict(visit)) == ("Next try", "Running, with 1 thing to look at")

    twitch.faults.clear()
    twitch.faults.add(host="api.twitch.tv", path="/videos")
    assert work() == "Not searchable yet"
    twitch.faults.clear()
    assert work() == "Still recording"
    twitch.clock.advance(20)
    twitch.go_offline(channel)
    twitch.clock.advance(3600)
    assert (work(), verdict(visit), waiting_work.due(index.control, "video")) == ("Done", "All is well", [])
    assert index.query("select max(end_second) as last from lake.scans") == [{"last": 60}]


def test_a_bad_address_says_why_and_can_be_taken_off(index, visit):
    ask_for_video(index.stores, "https://www.twitch.tv/videos/5")
    backfill_waiting_videos(index.stores)
    expect(visit("/chunks").locator("#backfills .pill")).to_have_text("Failed")
    press(visit("/chunks"), "Take off the list")
    assert verdict(visit) == "All is well"


def test_scans_resume_after_an_outage_and_a_rescan_does_not_bring_its_alarm_back(index, channel, visit, monkeypatch):
    index.twitch.add_vod(channel, duration=6 * 1800)
    for key in (keys := catalog(index.stores)):
        attempt(index.stores, key, error=OUTAGE)
    evaluate(index.home, index.control)
    assert (index.incidents(), due_chunks(index.stores)) == (["rising_failures"], [])

    monkeypatch.setattr(outages, "TRIAL_EVERY_SECONDS", 0)
    outages.try_platforms_again(index.control)
    [trial] = due_chunks(index.stores)
    attempt(index.stores, trial)
    for key in due_chunks(index.stores):
        attempt(index.stores, key)
    requeue(index.control, keys)
    evaluate(index.home, index.control)
    assert verdict(visit) == "All is well"


def test_an_unvetted_streamers_chunk_is_not_promised_a_retry(index, channel, visit):
    index.twitch.add_vod(channel, duration=1800)
    attempt(index.stores, catalog(index.stores)[0], error=OUTAGE)
    streamers.unvet(index.control, channel.id)
    expect(visit("/chunks").locator("li.entry .pill")).to_have_text("Not vetted")
    expect(visit("/chunks").get_by_role("button", name="Retry all")).to_have_count(0)


def test_chunks_are_found_however_they_are_named(index, channel, visit):
    vod = index.twitch.add_vod(channel, duration=1800)
    catalog(index.stores)
    for text in ("lantern_lane", "LANE", "灯", f"twitch.tv/videos/{vod.id}", "twitch.tv/lantern_lane"):
        expect(visit(f"/chunks?q={text}").locator("section").first.locator("li.entry")).to_have_count(1)


def test_steering_profiles_and_a_double_click(index, channel, visit):
    press(visit(), "Pause")
    assert verdict(visit) == "The backlog is paused"
    page = visit(f"/streamers/{channel.id}")
    page.get_by_label("Priority").fill("3")
    press(page, "Save", "#steering")
    page.get_by_text("Add a period").click()
    page.get_by_label("From", exact=True).fill("2026-03-01")
    page.get_by_label("Profile, as JSON").last.fill('{"scale": 0.7}')
    press(page, "Save", "#profile details")
    period = {"from": "2026-03-01", "to": None, "profile": {"scale": 0.7}}
    assert streamers.profile_of(index.control, channel.id) == {"periods": [period]}
    expect(page.get_by_label("Priority")).to_have_value("3")

    form = page.locator("#profile details form").first.evaluate("form => Object.fromEntries(new FormData(form))")
    for _ in range(2):
        answer = page.request.post(
            page.url.split("/streamers")[0] + "/actions/save_profile", form=form | {"clear": "1"}
        )
        assert "Cleared." in answer.text()


def test_a_form_outlives_a_restart(index, visit):
    token = visit().locator("[name=token]").first.input_value()
    with served(create_app(index.home)) as url:
        assert "is paused" in visit().request.post(f"{url}/actions/pause", form={"token": token}).text()
