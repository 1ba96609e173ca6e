"""A player's page: capitals, covered names, and several names together."""

import pytest
from playwright.sync_api import expect

from tests.support.supabase import fight, matchup, publish, streamer, vod
from tests.web.test_accessibility import violations

OLD_SLOTS, NEW_SLOTS = range(0, 3000, 100), range(1550, 3550, 100)


@pytest.fixture(scope="module")
def players(served):
    publish(
        served.database,
        vod("710", *(fight("Oldname", slot, 2, 1, "ghost") for slot in OLD_SLOTS)),
        vod("711", *(fight("Newname", slot, 2, 1, "streamer", rank="legend") for slot in NEW_SLOTS)),
        vod("712", fight("Quill", 10, 4, 1, "ghost"), fight("quill", 20, 4, 1, "streamer"), matchup("Quill", 30)),
        vod(
            "713",
            fight("Quill", 900, 5, 1, "ghost", state="partial", rank="legend"),
            fight("Vete", 950, 5, 1, "ghost", state="partial"),
            fight("Zyx", 990, 5, 1, "ghost", state="partial"),
            streamer=streamer("8", "kettle"),
        ),
    )
    yield served
    publish(served.database, remove=["710", "711", "712", "713"])


def shown_ids(page):
    return page.locator(".matchup .details").evaluate_all("links => links.map(link => link.search.split('=')[1])")


def test_no_page_calls_a_ghost_yours_or_is_silent_on_its_result(players, phone):
    for query in ("q=Veteran", "player=Veteran", "vod=500"):
        phone.goto(f"{players.url}?{query}")
        results = phone.locator("main li", has_text="Veteran").locator(".result")
        expect(results).to_have_count(4)
        assert sorted(results.all_inner_texts()) == ["Ghost lost", "Ghost won", "Ghost won", "Result unknown"]
    for fight_id, words in {"500-400": "Ghost won", "500-900": "Result unknown"}.items():
        phone.goto(f"{players.url}?matchup={fight_id}")
        expect(phone.locator(".record .result")).to_have_text(words)


def test_a_player_is_a_name_in_any_capitals_without_its_covered_fights(players, phone):
    for typed in ("Quill", "quill", "QUILL,quill."):
        phone.goto(f"{players.url}?player={typed}")
        expect(phone.get_by_role("heading", level=1)).to_have_text("The ghost of Quill")
        assert shown_ids(phone) == ["712-30", "712-20", "712-10"]
    expect(phone.locator(".stats")).to_contain_text("fights3streamer1latest rankGold")
    expect(phone.locator(".ghost-record .facts")).to_have_text("1 won1 lost1 unknown50% of 2 known results")
    expect(phone.locator(".by-day li").nth(4)).to_contain_text("Day 5: won 0, lost 0")
    phone.get_by_role("link", name="Quill… 1 fight").click()
    expect(phone.locator(".groups h2")).to_have_text(["Exact match", "Same name, other capitals", "End covered"])


def test_a_covered_name_is_no_player(players, phone):
    for query in ("player=Vete", "q=Vete", "q=Vet", "q=Vet&day=5"):
        phone.goto(f"{players.url}?{query}")
        expect(phone.get_by_text("Nobody by exactly that name")).to_be_visible()
        expect(phone.get_by_role("button", name="Notify me")).to_have_text(["Notify me of Veteran"])
        expect(phone.locator(".ghost-record, [data-kind=exact], a[href='?player=Vete']")).to_have_count(0)
    phone.goto(f"{players.url}?matchup=713-990")
    phone.get_by_role("link", name="Zyx…", exact=True).click()
    expect(phone.locator(".kind")).to_have_text(["End covered"])
    expect(phone.get_by_role("button", name="Notify me")).to_have_count(0)
    phone.get_by_text("Is Zyx your whole name?").click()
    expect(phone.get_by_role("button", name="Notify me of Zyx")).to_be_visible()


def test_two_names_are_counted_paged_and_filtered_as_one(players, phone):
    phone.goto(f"{players.url}?player=Oldname")
    phone.get_by_role("button", name="Add your other name").click()
    for typed, problem in {"a,b": "2 to 32 letters", "OLDNAME": "already"}.items():
        phone.get_by_label("An earlier or a newer name").fill(typed)
        phone.keyboard.press("Enter")
        expect(phone.get_by_role("dialog")).to_contain_text(problem)
    phone.get_by_label("An earlier or a newer name").fill(" @newname ")
    phone.keyboard.press("Enter")
    expect(phone.get_by_role("heading", level=1)).to_have_text("The ghost of Oldname and Newname")
    expect(phone.locator(".stats")).to_contain_text("fights50streamer1latest rankLegend")
    expect(phone.locator(".by-day li").nth(1)).to_contain_text("Day 2: won 30, lost 20")
    assert violations(phone) == []

    more = phone.get_by_role("button", name="Show more")
    more.press("Enter")
    expect(phone.locator(".matchup")).to_have_count(40)
    phone.route("**/list_matchups", lambda route: route.abort(), times=1)
    more.press("Enter")
    expect(phone.locator("#toast")).to_contain_text("couldn't reach")
    more.press("Enter")
    expect(phone.locator(".matchup")).to_have_count(50)
    expect(more).to_be_hidden()
    slots = sorted([*OLD_SLOTS, *NEW_SLOTS], reverse=True)
    assert shown_ids(phone) == [f"{710 if slot in OLD_SLOTS else 711}-{slot}" for slot in slots]

    phone.goto(f"{phone.url}&winner=ghost")
    expect(phone.locator(".toolbar h2")).to_contain_text("Over 20 of 50 fights")
    more.press("Enter")
    expect(phone.locator(".toolbar h2")).to_have_text("30 of 50 fights, newest first")
    phone.get_by_role("link", name="Leave out Oldname").click()
    expect(phone.get_by_role("heading", level=1)).to_have_text("The ghost of Newname")


def test_a_new_name_needs_no_fight_yet(site, phone):
    phone.goto(f"{site.url}?player=veteran,Unseen")
    expect(phone.get_by_label("Names on this page")).to_contain_text("Veteran 4 fightsUnseen no fights yet")
    for names, heading in {"Unseen,Unheard": "No fights under these names", "a,b,c,d,e,f": "Too many names"}.items():
        phone.goto(f"{site.url}?player={names}")
        expect(phone.get_by_role("heading", level=1)).to_have_text(heading)
