import pytest
from playwright.sync_api import expect

from bazaarghost_dagster.apps.console.app import create_app
from bazaarghost_dagster.stores.control import streamers
from sfot.samples import Verdict
from tests.support.ops import served
from tests.support.vetting import previewed


@pytest.mark.thorough
def test_the_queue_is_vetted_by_ticks_by_verdict_and_all_at_once(index, page):
    def press(name):
        with page.expect_navigation():
            page.get_by_role("button", name=name).click()
        return {each["login"] for each in streamers.vetted_names(index.control)}

    for login, vods in (("small", 1), ("big", 3), ("middling", 2)):
        previewed(index, login, vods=vods, names=["<b>Marrow</b>"])
    previewed(index, "covered", Verdict.NAME_COVERED, vods=4)
    previewed(index, "empty", Verdict.NO_VODS, vods=0)
    streamers.unvet(index.control, previewed(index, "declined"))
    streamers.set_hidden(index.control, previewed(index, "hidden"), True)
    shy = previewed(index, "shy")
    with served(create_app(index.home)) as url:
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto(f"{url}/vetting")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        names = page.locator(".candidate .name").all_inner_texts()
        assert (names[:3], "hidden" in names) == (["covered", "big", "middling"], False)
        expect(page.locator(".candidate").nth(1)).to_contain_text("3 VODs, about 108 MB")
        expect(page.locator(".candidate").nth(1)).to_contain_text("<b>Marrow</b>")

        streamers.set_hidden(index.control, shy, True)
        page.get_by_label("Vet small").uncheck()
        page.get_by_label("Vet middling").uncheck()
        assert press("Vet these") == {"big"}

        late = previewed(index, "late")
        index.control.execute(
            "update control.previews set previewed_at = now() + '1 min' where streamer_id = %s", [late]
        )
        assert press("Vet all 2 that read well") == {"big", "small", "middling"}
        page.get_by_role("link", name="Name covered").click()
        assert press("Vet these") == {"big", "small", "middling", "covered"}
