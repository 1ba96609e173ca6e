import shutil

import pytest
from playwright.sync_api import sync_playwright


def test_both_pages_play_from_the_second_asked_for(twitch, vod_folder):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    vod = twitch.add_vod(twitch.add_channel("ana"), vod_folder, title="<b>Day 9</b>")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page()
        for path in (f"player.twitch.tv/?video=v{vod.id}&time=0h0m43s", f"www.twitch.tv/videos/{vod.id}?t=43s"):
            page.goto(f"{twitch.base_url}/{path}")
            page.wait_for_function("document.querySelector('video').played.length > 0")
            state = page.locator("video").evaluate("v => [v.played.start(0), v.duration, v.videoHeight]")
            assert state == pytest.approx([43, 60, 480], abs=0.2)
        assert page.locator("h1").inner_text() == "<b>Day 9</b>"
        assert page.locator("img").evaluate("image => image.naturalWidth") > 0


def test_hours_count_and_autoplay_can_be_off(twitch, vod_folder, raw):
    vod = twitch.add_vod(twitch.add_channel("ana"), vod_folder)
    page = raw.get(f"/player.twitch.tv/?video={vod.id}&time=25h2m3s&autoplay=false").text
    assert "#t=90123" in page
    assert "autoplay" not in page


def test_a_deleted_vod_does_not_play(twitch, vod_folder, raw):
    vod = twitch.add_vod(twitch.add_channel("ana"), vod_folder)
    twitch.delete_vod(vod)
    assert [raw.get(f"/www.twitch.tv/videos/{vod.id}{end}").status_code for end in ("", ".mp4")] == [404, 404]
