import pytest
from playwright.sync_api import expect

from bazaarghost_dagster.apps.console.app import create_app
from tests.support.indexing import seen
from tests.support.ops import served


@pytest.mark.thorough
def test_the_queue_is_worked_by_keyboard_alone(index, page):
    names = ["Marr0w", "Tooltip", "Kai"]
    index.add([seen(900 - 100 * place, name, confidence=0.5, crop=b"plate") for place, name in enumerate(names)])
    keys = page.keyboard
    with served(create_app(index.home)) as url:
        page.goto(f"{url}/accuracy/review/doubtful")
        keys.press("c")
        keys.type("not a name\n")
        expect(page.locator("#refusal")).to_contain_text("without spaces", timeout=30_000)
        for key in ["ArrowUp", "c", *"Marrux", "Escape", "c", *"Marrow", "Enter", "x", "u", "x", "r"]:
            keys.press(key)
        expect(page.locator(".outcome")).to_have_text(["Corrected to Marrow", "Removed", "Right"])
        with page.expect_navigation():
            keys.press("Enter")
        expect(page.locator("#latest li p")).to_have_text(
            ["Kai is right", "Tooltip is removed", "Marr0w is really Marrow"]
        )
        with page.expect_navigation():
            keys.press("u")
        expect(page.locator(".plate .reading")).to_have_text(["Kai"])
    assert index.query("select name, confidence from matchups order by name") == [
        {"name": "Kai", "confidence": 0.5},
        {"name": "Marrow", "confidence": 1},
    ]
