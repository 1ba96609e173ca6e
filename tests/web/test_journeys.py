import re

import pytest
from playwright.sync_api import expect

from tests.support.site import MARKUP, first_second_played, take_reports
from tests.support.supabase import publish, vod


def heading(page):
    return page.get_by_role("heading", level=1)


def watch(page):
    return page.get_by_role("link", name=re.compile(r"Watch .*\d")).first


def test_from_a_misspelt_name_to_the_right_second(site, page):
    page.goto(site.url)
    page.get_by_role("combobox").fill("pixle_fox7")
    page.keyboard.press("Enter")
    expect(heading(page)).to_have_text("Results for pixle_fox7")
    for words in ("pixel_fox7", "Near spelling", "Silver", "Doubtful read", "Lantern", "Expires in about 14 days"):
        expect(page.locator(".matchup")).to_contain_text(words)
    expect(page.get_by_role("link", name="Open on Twitch")).to_have_attribute("href", re.compile(r"100\?t=0h0m41s$"))
    assert len(page.frames) == 1

    watch(page).click()
    assert first_second_played(page.frame_locator("iframe").locator("video")) == pytest.approx(39, abs=0.5)
    page.get_by_role("button", name="Close the video").click()
    expect(page.locator("iframe")).to_have_count(0)


def test_an_unavailable_video_is_gone(site, page):
    publish(site.database, vod("900", "Fleeting"))
    page.goto(f"{site.url}?q=Fleeting")
    page.get_by_role("link", name="Details").click()
    expect(heading(page)).to_have_text("Fleeting vs Lantern")

    publish(site.database, remove=["900"])
    page.reload()
    expect(heading(page)).to_have_text("This fight is gone")
    page.go_back()
    expect(heading(page)).to_have_text("No sign of Fleeting yet")
    page.goto(f"{site.url}?vod=900")
    expect(heading(page)).to_have_text("This video is gone")


def test_a_wrong_name_reaches_the_inbox(site, page):
    page.goto(f"{site.url}?matchup=100-12")
    expect(page.get_by_alt_text("The nameplate in the video")).to_have_js_property("naturalWidth", 200)
    page.get_by_role("button", name="Report a wrong name").click()
    page.keyboard.type("no good!")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("2 to 32 letters")
    page.get_by_label("The name in the video").fill("Narrow")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Thank you")
    page.get_by_role("button", name="Video won't play").click()
    expect(page.locator("#toast")).to_contain_text("check that video")
    assert take_reports(site) == [("wrong_name", "100", 12, "Narrow"), ("stale", "100", None, None)]


def test_filters_live_in_the_address(site, page):
    page.goto(f"{site.url}?q=Regular")
    page.get_by_text("Filters").click()
    page.get_by_role("combobox", name="Streamer").select_option(label="Kettle")
    page.get_by_role("combobox", name="Rank").select_option("legend")
    page.get_by_label("From", exact=True).fill("2026-02-28")
    page.get_by_role("button", name="Apply").click()
    expect(page).to_have_url(f"{site.url}?q=Regular&streamer=8&rank=legend&from=2026-02-28")
    expect(page.locator(".matchup")).to_have_count(1)
    page.goto(f"{site.url}?q=Regular&to=2026-02-27")
    expect(page.get_by_text("No fights fit these filters")).to_be_visible()


def test_next_and_previous_follow_the_video_and_its_link_can_be_shared(site, page):
    page.goto(f"{site.url}?vod=100")
    watch(page).click()
    for time in ("23s", "39s"):
        page.get_by_role("button", name="Next").click()
        expect(page.locator("iframe")).to_have_attribute("src", re.compile(f"video=v100&time=0h0m{time}&parent=127"))
    page.get_by_role("button", name="Copy link").click()
    expect(page.locator("#toast")).to_have_text("Link copied")
    assert page.evaluate("navigator.clipboard.readText()") == page.url == f"{site.url}?vod=100&at=100-41"
    page.reload()
    expect(page.get_by_text("3 of 3")).to_be_visible()
    page.locator(".timeline").click(position={"x": 20, "y": 20})
    expect(page.get_by_text("1 of 3")).to_be_visible()


def test_suggestions_work_from_the_keyboard(served, page):
    page.goto(served.url)
    page.get_by_role("combobox").press_sequentially("pix")
    expect(page.get_by_role("option")).to_contain_text(["pixel_fox7"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{served.url}?q=pixel_fox7")
    expect(page.locator("#announcer")).to_have_text("1 fight found for pixel_fox7")


def test_a_late_answer_keeps_the_suggestion_that_was_picked(served, page):
    page.goto(served.url)
    page.get_by_role("combobox").fill("pi")
    expect(page.get_by_role("option")).to_contain_text(["pixel_fox7"])
    held = []
    page.route("**/suggest_names", lambda route: held.append(route))
    with page.expect_request("**/suggest_names"):
        page.keyboard.press("x")
    page.keyboard.press("ArrowDown")
    first_offer = page.get_by_role("option", selected=True).element_handle()
    held[0].continue_()
    first_offer.wait_for_element_state("hidden")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{served.url}?q=pixel_fox7")


def test_back_returns_to_the_same_place_in_a_long_list(served, page):
    page.goto(f"{served.url}?player=Regular")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".matchup")).to_have_count(26)
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()
    page.get_by_role("link", name="Kettle", exact=True).last.click()
    expect(heading(page)).to_have_text("Ghosts met by Kettle")
    page.go_back()
    expect(page.locator(".matchup").nth(25)).to_be_in_viewport()


def test_a_phone_opens_the_link_in_place_of_the_embed(served, page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{served.url}?q=Marrow")
    with page.context.expect_page() as opened:
        watch(page).click()
    expect(opened.value).to_have_url(re.compile(r"/videos/100\?t=0h0m12s$"))
    expect(page.locator("iframe")).to_have_count(0)


def test_youtube_is_embedded_from_just_before_the_matchup(served, page):
    page.route("https://www.youtube-nocookie.com/**", lambda route: route.fulfill(body="A player"))
    page.goto(f"{served.url}?matchup=yt-a_b-1-3723")
    watch(page).click()
    expect(page.locator("iframe")).to_have_attribute("src", re.compile(r"/embed/a_b-1\?start=3721&"))
    expect(page.frame_locator("iframe").get_by_text("A player")).to_be_visible()


def test_plain_hls_plays_natively(served, page):
    page.goto(f"{served.url}?q=Plain")
    if not page.evaluate("document.createElement('video').canPlayType('application/vnd.apple.mpegurl')"):
        pytest.skip("this Chromium has no HLS of its own")
    watch(page).click()
    assert first_second_played(page.locator("video")) == pytest.approx(39, abs=1)


def test_playing_a_long_unchecked_video_asks_for_a_check(served, page):
    page.goto(f"{served.url}?q=Ancient")
    with page.expect_response("**/report_stale_video"):
        watch(page).click()
    assert take_reports(served) == [("stale", "400", None, None)]


def test_names_and_titles_stay_text(served, page):
    for query in ("vod=300", "streamer=9", "matchup=300-0", f"q={MARKUP[:11]}"):
        page.goto(f"{served.url}?{query}")
        expect(heading(page)).to_contain_text(MARKUP[:11])
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("img[src=x]")).to_have_count(0)


def test_an_outage_is_explained_and_can_be_retried(served, page):
    page.route("**/search_matchups", lambda route: route.abort(), times=1)
    page.goto(f"{served.url}?q=Marrow")
    expect(page.get_by_role("alert")).to_contain_text("couldn't reach the search")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".kind")).to_have_text(["Exact", "Look-alike", "End covered"])
    feed = page.get_by_role("link", name="Follow by feed").get_attribute("href")
    assert "Marrow vs Lantern" in page.request.get(feed).text()


def test_the_chosen_theme_is_remembered(served, page):
    page.goto(f"{served.url}?page=about")
    expect(page.get_by_role("link", name="ghosts@example.org")).to_have_attribute("href", "mailto:ghosts@example.org")
    page.get_by_role("button", name="Dark theme").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.evaluate("localStorage.clear()")


def test_the_home_page_is_light_and_calls_nobody_else(served, page):
    responses = []
    page.on("response", lambda response: responses.append(response))
    page.goto(served.url)
    expect(page.locator(".totals")).to_contain_text("fights105")
    expect(page.locator(".streamer-card")).to_contain_text(["Lantern"])
    assert all(response.url.startswith(served.url) and response.ok for response in responses)
    assert sum(len(each.body()) for each in responses if each.request.resource_type == "script") < 100_000
