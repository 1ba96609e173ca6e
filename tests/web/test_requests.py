"""From a visitor's form to the console's button."""

import pytest
from playwright.sync_api import expect

from bazaarghost_dagster.apps.console.app import create_app as create_console
from bazaarghost_dagster.apps.site.app import create_app
from bazaarghost_dagster.pipeline.catalog.skipping import task_for
from bazaarghost_dagster.pipeline.publishing.site_facts import are_site_facts_stale
from bazaarghost_dagster.pipeline.publishing.visitors import drain_reports
from bazaarghost_dagster.stores.control import chunks
from bazaarghost_dagster.stores.search.database import open_search_database
from bazaarghost_dagster.stores.search.failures import Refused
from tests.support.ops import served as serve
from tests.support.pipeline import due_chunks
from tests.support.site import MARKUP, take_reports


def test_each_request_waits_for_the_operator_and_one_click_grants_it(index, page, vod_folder):
    index.add(["Marrow", "Tavern"])
    index.publish()
    index.twitch.add_channel("newcomer")
    missed = index.twitch.add_vod(index.channel, vod_folder)
    with (
        open_search_database(index.home, public=True) as search,
        serve(create_app(index.home, search)) as site,
        serve(create_console(index.home)) as console,
    ):
        page.goto(site)
        asked = {
            "Remove my name": "@Marrow",
            "Add my channel": "twitch.tv/Newcomer",
            "A fight is missing": f"{missed.url}?t=0h0m41s",
        }
        for link, subject in asked.items():
            page.get_by_role("contentinfo").get_by_role("link", name=link).click()
            expect(page.get_by_role("heading", level=1)).to_contain_text(link)
            page.locator("[name=subject]").fill(subject)
            page.locator("[name=note]").fill(MARKUP)
            page.get_by_role("button", name="Send the request").click()
            expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
        drain_reports(index.stores)
        index.publish()
        assert index.published_names() == ["Marrow", "Tavern"]

        page.goto(f"{console}/reports")
        expect(page.locator("#requests li").first).to_contain_text(MARKUP)
        for button, notice in {
            "Hide the player": "Nothing is hidden yet",
            "Hide them": "is hidden",
            "Vet the channel": "Vetted newcomer",
            "Scan that moment": "queued",
        }.items():
            page.get_by_role("button", name=button, exact=True).click()
            expect(page.locator("#notice")).to_contain_text(notice)
        expect(page.locator("#requests")).to_have_count(0)

        assert are_site_facts_stale(index.control)
        index.publish()
        [chunk] = chunks.named(index.control, due_chunks(index.stores))
        assert (index.published_names(), chunk.vod_id, task_for(chunk, 0).skipping) == (["Tavern"], missed.id, "audit")
        page.goto(f"{site}/?streamer=Newcomer")
        expect(page.get_by_role("heading", level=1)).to_have_text("newcomer is in line")


@pytest.mark.thorough
def test_a_mistyped_name_is_questioned_in_the_form_and_in_the_console(index, page):
    index.add(["Marrow", "Marr0w", "Tavern"])
    index.publish()
    with (
        open_search_database(index.home, public=True) as search,
        serve(create_app(index.home, search)) as site,
        serve(create_console(index.home)) as console,
    ):
        send = page.get_by_role("button", name="Send the request")
        for typed, chosen in (("Marrov", None), ("Tavren", "Tavern")):
            page.goto(f"{site}/?page=remove-name")
            page.locator("[name=subject]").fill(typed)
            send.click()
            expect(page.locator("#report-problem")).to_contain_text("no fight under that name")
            if chosen:
                page.get_by_role("button", name=chosen).click()
            send.click()
            expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
        drain_reports(index.stores)

        page.goto(f"{console}/reports")
        expect(page.locator("#requests .name")).to_have_text(["Marrov", "Tavern"])
        page.get_by_role("button", name="Hide the player").first.click()
        expect(page.locator("#hide-plan")).to_contain_text("No fight has been found")
        page.get_by_role("button", name="Look at Marrow").click()
        expect(page.locator("#hide-plan")).to_contain_text("takes 1 fight: Marrow (1)")
        expect(page.locator("#hide-plan")).to_contain_text("corrected: Marr0w (1)")
        page.get_by_role("button", name="Hide them").click()
        expect(page.locator("#requests .name")).to_have_text(["Tavern"])
    index.publish()
    assert index.published_names() == ["Marr0w", "Tavern"]


@pytest.mark.parametrize(
    ("kind", "subject"),
    [
        ("remove_name", "two words"),
        ("add_channel", "https://example.org/twitch.tv/a"),
        ("missing_fight", "https://www.twitch.tv/videos/1"),
        ("missing_fight", "https://cdn.example/a.m3u8?t=5"),
        ("vet", "lantern"),
    ],
)
def test_what_makes_no_sense_is_refused(site, kind, subject):
    with pytest.raises(Refused):
        site.database.rpc("send_request", {"kind": kind, "subject": subject})
    site.database.rpc("send_request", {"kind": "missing_fight", "subject": "youtu.be/aBcDeFgHiJk?si=x&t=65"})
    assert [report[0] for report in take_reports(site)] == ["missing_fight"]


@pytest.mark.parametrize("form", ["add-channel", "remove-channel"])
def test_a_page_of_twitch_that_is_no_channel_is_refused(served, page, form):
    page.goto(f"{served.url}?page={form}")
    field = page.locator("[name=subject]")
    for path in ("directory", "Directory/category/the-bazaar", "search?term=a", "videos", "popout/", "a-b", "team/x"):
        field.fill(f"https://www.twitch.tv/{path}")
        page.locator("#report-problem").evaluate("problem => problem.replaceChildren()")
        field.press("Enter")
        expect(page.locator("#report-problem")).to_contain_text("not to a channel")
    field.fill("twitch.tv/popout/directory_fan/chat?popout=")
    field.press("Enter")
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    assert [report[0] for report in take_reports(served)] == [form.replace("-", "_")]
