import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bazaarghost_dagster.apps.site.site import WEB
from tests.support.site import take_reports

PAGES = ["", "q=Marrow", "q=Frequent&rank=gold", "player=Veteran", "vod=500", "matchup=200-5000", "page=add-channel"]
PAGES += [f"player=Veteran,{'W' * 32}"]
FLAWS = (Path(__file__).parent / "layout_flaws.js").read_text()


@pytest.mark.thorough
def test_the_place_in_a_list_survives(served, phone):
    def expect_place(place):
        expect(phone.locator(".matchup")).to_have_count(60)
        assert phone.evaluate("scrollY") == pytest.approx(place, abs=1)

    def scroll_to(place):
        phone.evaluate("y => new Promise(done => { addEventListener('scroll', done); scrollTo(0, y); })", place)

    phone.goto(served.url)
    phone.get_by_role("combobox").fill("Frequent")
    phone.keyboard.press("Enter")
    for count in (40, 60):
        phone.get_by_role("button", name="Show more").press("Enter")
        expect(phone.locator(".matchup")).to_have_count(count)
    scroll_to(9000)
    phone.reload()
    expect_place(9000)

    scroll_to(7000)
    phone.evaluate("history.back()")
    expect(phone.locator(".totals")).to_be_visible()
    phone.evaluate("history.forward()")
    expect_place(7000)

    phone.locator(".skip").press("Enter")
    expect(phone.locator("main")).to_be_focused()
    scroll_to(8000)
    phone.reload()
    expect_place(8000)


def test_show_more_shows_that_it_loads_and_a_second_tap_opens_nothing(served, phone):
    phone.goto(f"{served.url}?q=Frequent")
    held = []
    expect(phone.locator(".matchup")).to_have_count(20)
    phone.route("**/search_matchups", lambda route: held.append(route))
    phone.evaluate("AbortSignal.timeout = () => new AbortController().signal")  # the second tap is never too late
    more = phone.locator(".more")
    more.scroll_into_view_if_needed()
    place = more.bounding_box()
    for _ in range(2):
        phone.mouse.click(place["x"] + 20, place["y"] + 20)
    expect(more).to_have_text("Loading…")
    [request] = held
    request.continue_()
    expect(phone.locator(".matchup")).to_have_count(40)
    address = phone.url
    phone.evaluate("document.addEventListener('click', () => window.wasClicked = true)")
    phone.mouse.click(place["x"] + 20, place["y"] + 20)
    assert (phone.url, phone.evaluate("window.wasClicked")) == (address, None)


def test_the_fight_that_was_tapped_is_the_one_that_is_shared(served, phone):
    phone.goto(f"{served.url}?vod=100")
    with phone.context.expect_page() as opened:
        phone.locator(".cue", has_text="pixel_fox7").click()
    opened.value.close()
    phone.get_by_role("button", name="Copy link").click()
    expect(phone.locator("#toast")).to_have_text("Link copied")
    assert phone.evaluate("navigator.clipboard.readText()").endswith("?vod=100&at=100-41")


@pytest.mark.parametrize(
    ("query", "heading"),
    [
        ("vod=100&at=100-99", "This fight is gone"),
        ("matchup=100-12.", "Marrow vs Lantern"),
        ("vod=100&at=100-41).", "Ranked"),
        ("player=Veteran.", "The ghost of Veteran"),
    ],
)
def test_links_as_they_arrive(served, phone, query, heading):
    phone.goto(f"{served.url}?{query}")
    expect(phone.get_by_role("heading", level=1)).to_contain_text(heading)


def test_an_invisible_character_changes_no_search(served, phone):
    for invisible in ("\u034f", " \U000e0000"):
        found = [served.database.rpc("search_matchups", {"query": name + invisible}) for name in ("Veteran", "Vete")]
        assert [rows[0]["match"] for rows in found] == ["exact", "prefix"]
    phone.goto(f"{served.url}?player=Veteran\u034f")
    expect(phone.get_by_role("combobox", name="Your in-game name")).to_have_value("Veteran")


def test_a_mistyped_search_says_so_under_a_filter_and_follows_the_name_found(served, phone):
    phone.goto(f"{served.url}?q=veteren&rank=gold&from=banana")
    expect(phone.get_by_text("Nobody by exactly that name")).to_be_visible()
    expect(phone.locator("summary", has_text="Filters")).to_have_text("Filters (1)")
    expect(phone.get_by_role("link", name="Follow by feed").first).to_have_attribute(
        "href", re.compile("name=Veteran$")
    )
    phone.get_by_label("From", exact=True).fill("2026-03-02")
    phone.get_by_label("To", exact=True).fill("2026-03-01")
    expect(phone.get_by_role("alert")).to_contain_text("“From” is after “To”")


def test_a_players_page_filters_and_a_late_list_of_streamers_undoes_no_choice(served, phone):
    held = []
    phone.route("**/list_streamers", lambda route: held.append(route))
    with phone.expect_request("**/list_streamers"):
        phone.goto(f"{served.url}?player=Veteran&streamer=70&winner=ghost")
    expect(phone.get_by_role("heading", name="2 of 4 fights")).to_be_visible()
    streamer = phone.get_by_role("combobox", name="Streamer")
    expect(streamer.locator(":checked")).to_have_text("Loading…")
    streamer.select_option("")
    held[0].continue_()
    expect(streamer).to_contain_text("Kettle")
    expect(streamer).to_have_value("")


def test_a_covered_name_can_be_reported_as_whole(served, phone):
    phone.goto(f"{served.url}?matchup=300-9")
    phone.get_by_role("button", name="Report a wrong name").click()
    phone.get_by_role("button", name="Send report").click()
    expect(phone.locator("#toast")).to_contain_text("Thank you")
    assert take_reports(served) == [("wrong_name", "300", 9, "Marr")]


def test_colours_need_no_recent_browser(served, phone):
    assert not [path.name for path in WEB.glob("css/*") if "light-dark(" in path.read_text()]
    phone.goto(f"{served.url}?q=Marrow")
    for scheme, colour in (("light", "rgb(255, 253, 248)"), ("dark", "rgb(29, 24, 51)")):
        phone.emulate_media(color_scheme=scheme)
        expect(phone.locator(".matchup").first).to_have_css("background-color", colour)


def test_nothing_spills_or_splits(served, phone):
    for query in PAGES:
        phone.goto(f"{served.url}?{query}")
        expect(phone.locator("main :is(.matchup, .theatre, .request)").first).to_be_visible()
        for size in ("100%", "150%"):
            phone.evaluate("size => document.documentElement.style.fontSize = size", size)
            assert phone.evaluate(FLAWS) == [], (query, size)


@pytest.mark.parametrize(("query", "count"), [("player=Veteran", "1 of 4 fights"), ("q=Veteran", "filters: 1 fight")])
def test_applying_or_clearing_a_filter_shows_the_fights(served, phone, query, count):
    phone.goto(f"{served.url}?{query}")
    phone.get_by_text("Filters").click()
    phone.get_by_label("Result").select_option("Ghost lost")
    phone.get_by_role("button", name="Apply").click()
    expect(phone.locator("main").get_by_text(count)).to_be_in_viewport()
    expect(phone.locator(".matchup .plate")).to_be_in_viewport(ratio=1)
    phone.get_by_role("link", name="Clear").click()
    expect(phone.locator(".matchup")).to_have_count(4)
    expect(phone.locator(".matchup .plate").first).to_be_in_viewport(ratio=1)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("query", "control", "width"),
    [
        ("player=Frequent", ".filters summary", 390),
        ("q=Frequent&rank=gold", ".filters summary", 390),
        ("q=Frequant", ".as-typed summary", 390),
        ("q=Frequent", ".watch", 900),
    ],
)
def test_back_finds_its_place_whatever_was_opened_or_closed(served, page, query, control, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{served.url}?{query}")
    page.locator(control).first.click()
    link = page.locator(".matchup .details").nth(15)
    link.evaluate("link => link.scrollIntoView({ block: 'center' })")
    place = link.bounding_box()["y"]
    link.click()
    expect(page.locator(".theatre")).to_be_visible()
    page.go_back()
    expect(link).to_be_in_viewport()
    assert link.bounding_box()["y"] == pytest.approx(place, abs=20 if control == ".watch" else 1)
