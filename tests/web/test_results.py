import pytest
from playwright.sync_api import expect

from tests.support.site import first_second_played, take_reports


def test_a_card_tells_the_result_and_jumps_to_it(served, page):
    page.goto(f"{served.url}?q=Marrow")
    card = page.locator(".matchup").first
    expect(card.locator(".facts")).to_contain_text("Ghost wonDay 8")
    card.get_by_role("link", name="Jump to the result").click()
    assert first_second_played(page.frame_locator("iframe").locator("video")) == pytest.approx(37, abs=0.5)
    expect(page.locator(".matchup").last.locator(".result, .jump")).to_have_text(["Result unknown"])


def test_filters_by_result_and_day(site, page):
    page.goto(f"{site.url}?q=Veteran")
    page.get_by_text("Filters").click()
    page.get_by_label("Result").select_option("Ghost won")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".matchup")).to_have_count(2)
    page.get_by_label("Day of the run").select_option("Day 11")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".matchup")).to_have_count(1)


def test_a_players_record_and_a_videos_runs(served, page):
    page.goto(f"{served.url}?player=Veteran")
    expect(page.locator(".ghost-record .facts")).to_have_text("2 won1 lost1 unknown67% of 3 known results")
    expect(page.locator(".by-day li").nth(9)).to_contain_text("Day 10: won 0, lost 1")
    page.goto(f"{served.url}?player=Regular")
    expect(page.locator(".matchup").first).to_be_visible()
    expect(page.locator(".ghost-record")).to_have_count(0)

    page.goto(f"{served.url}?vod=500")
    expect(page.locator(".run h3")).to_have_text(
        ["Run 1 · Lantern: 7 wins, 4 losses", "Run 2 · Lantern: 1 win, 2 losses"]
    )
    expect(page.locator(".fights li", has_text="Ended the run")).to_contain_text("Day 11")


def test_a_wrong_result_is_reported(site, page):
    page.goto(f"{site.url}?matchup=500-100")
    page.get_by_role("button", name="Report a wrong result").click()
    expect(page.get_by_label("The ghost")).to_be_checked()
    page.get_by_role("button", name="Send report").click()
    expect(page.locator("#toast")).to_contain_text("Thank you")
    assert take_reports(site) == [("wrong_result", "500", 100, "ghost")]
