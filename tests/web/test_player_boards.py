"""Boards, cards and heroes on the site, and its sheets."""

import csv

import pytest
from playwright.sync_api import expect

from tests.web.test_players import shown_ids

pytestmark = pytest.mark.thorough


def test_a_fight_shows_its_cards_in_their_slots_and_both_rows_on_its_page(site, phone):
    phone.goto(f"{site.url}?q=Veteran")
    rows = phone.get_by_role("list", name="Ghost's board")
    expect(rows).to_have_count(2)
    expect(rows.last.get_by_role("listitem")).to_have_text(["Galleon", "Unknown card", "Apple"])
    rows.first.scroll_into_view_if_needed()
    expect(rows.first.locator("img")).to_have_count(2)  # One card has no thumbnail.
    expect(rows.first.locator("img").first).to_have_js_property("naturalHeight", 96)
    row, arts = rows.first.bounding_box(), [art.bounding_box() for art in rows.first.locator(".art").all()]
    slots = [
        (round(10 * (art["x"] - row["x"]) / row["width"]), round(10 * art["width"] / row["width"])) for art in arts
    ]
    assert slots == [(2, 1), (3, 2), (9, 1)]

    phone.goto(f"{site.url}?matchup=100-12")
    expect(phone.locator(".boards h2")).to_have_text(["Ghost's board Sailor", "Lantern's board Tinker"])
    expect(phone.get_by_role("list", name="Lantern's board").get_by_role("link")).to_have_count(3)
    phone.get_by_role("button", name="Next").click()
    expect(phone.locator(".record")).to_contain_text("BoardsNot read")
    expect(phone.locator(".boards")).to_have_count(0)


def test_from_the_cards_to_one_cards_fights_and_a_filter(site, page):
    page.goto(site.url)
    page.get_by_role("link", name="Cards").click()
    page.get_by_label("Find a card").fill("APP")
    expect(page.locator(".card-tiles li")).to_have_text(["Apple 3 fights, 67% won"])
    page.get_by_role("link", name="Apple").click()
    expect(page.locator(".ghost-record .facts")).to_contain_text("2 won1 lost")
    assert shown_ids(page) == ["100-12", "500-400", "500-100"]
    page.locator(".filters summary").click()
    page.get_by_label("Ghost's hero").select_option("Tinker")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".toolbar h2")).to_contain_text("1 of 3 fights")
    page.locator(".matchup").get_by_role("link", name="Tinker").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Ghosts playing Tinker")


def test_a_players_favourites_filter_their_fights_and_their_sheet(site, page):
    page.goto(f"{site.url}?player=veteran")
    expect(page.get_by_label("Heroes").get_by_role("link")).to_have_text(
        ["Sailor 1 fight, 0% won", "Tinker 1 fight, 100% won"]
    )
    page.get_by_role("link", name="Apple 2 fights").click()
    field = page.get_by_role("combobox", name="Ghost's card")
    expect(field).to_have_value("Apple")
    field.fill("Pear")
    field.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("No ghost has had a card of that name")
    field.fill("gall")
    field.press("Enter")
    expect(page.locator(".toolbar h2")).to_contain_text("1 of 4 fights")

    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    [row] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert download.value.suggested_filename == "fights-Veteran.csv"
    assert (row["played_at"], row["board"]) == ("2026-02-01 12:01:40", "Galleon, ?, Apple")
    assert row["page"] == f"{site.url}?matchup=500-100"
