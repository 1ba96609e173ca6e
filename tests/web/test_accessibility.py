import pytest
from playwright.sync_api import expect

from tests.support.supabase import node_file

PAGES = {
    "home": ("", "Latest fights"),
    "results": ("?q=Marrow&from=2026-01-01", "Look-alikes"),
    "nothing found": ("?q=Nobody", "No sign of"),
    "refused": (f"?q={'x' * 65}", "can't search"),
    "player": ("?player=Marrow", "1 fight, newest first"),
    "streamer": ("?streamer=9", "Videos, newest first"),
    "streamers": ("?page=streamers", "Streamers"),
    "matchup": ("?matchup=100-12", "Marrow vs"),
    "video": ("?vod=300", "3 fights"),
    "card": ("?card=apple&hero=Sailor", "2 of 3 fights"),
    "cards": ("?page=cards", "Cards"),
    "about": ("?page=about", "How to be removed"),
}
LOOKS = [(1200, "light"), (360, "dark")]


def violations(page):
    """Every rule of axe's at any impact, and whether the page is wider than the screen."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(node_file("axe-core/axe.min.js").read_text())
    found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']}).then(result => result.violations)")
    problems = [(violation["id"], [node["html"] for node in violation["nodes"]]) for violation in found]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        problems.append("scrolls sideways")
    return problems


@pytest.mark.thorough
@pytest.mark.parametrize(("query", "heading"), PAGES.values(), ids=PAGES)
def test_each_page_on_a_light_desktop_and_a_dark_phone(served, page, query, heading):
    page.goto(served.url + query)
    expect(page.get_by_role("heading", name=heading)).to_be_visible()
    for width, scheme in LOOKS:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert violations(page) == []


def test_open_suggestions_and_the_report_dialog(site, page):
    page.goto(f"{site.url}?matchup=100-12")
    page.get_by_role("combobox").fill("mar")
    expect(page.get_by_role("option").first).to_be_visible()
    page.keyboard.press("ArrowDown")
    assert violations(page) == []
    page.get_by_role("button", name="Report a wrong name").click()
    assert violations(page) == []
