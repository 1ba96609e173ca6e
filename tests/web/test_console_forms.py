from playwright.sync_api import expect

from bazaarghost_dagster.apps.console.app import create_app
from tests.support.ops import served


def test_a_refused_form_keeps_what_was_typed(index, page):
    index.add(["Kai"])
    typed = '{"emblems": "/no/such/folder </textarea>"}'
    with served(create_app(index.home)) as url:
        page.goto(f"{url}/streamers/{index.channel.id}")
        page.get_by_text("Add a period").click()
        page.get_by_label("From", exact=True).fill("2026-03-01")
        page.locator("textarea").last.fill(typed)
        page.get_by_role("button", name="Save").last.click()
        expect(page.locator("#notice")).to_contain_text("emblem folder /no/such/folder")
        expect(page.locator("textarea:visible").last).to_have_value(typed)
        expect(page.get_by_label("From", exact=True)).to_have_value("2026-03-01")
        expect(page.get_by_label("New profile")).to_have_value("")

        page.goto(f"{url}/streamers")
        page.get_by_label("Open a channel").fill("nobody")
        page.keyboard.press("Enter")
        expect(page.locator("#notice")).to_contain_text("no channel called nobody")
        expect(page.get_by_label("Open a channel")).to_have_value("nobody")
