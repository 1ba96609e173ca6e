"""A patch moves and recolours the plate, and the operator recovers in Chromium. The real worker scans."""

import pytest
from playwright.sync_api import expect

from bazaarghost_dagster.apps.console.app import create_app
from bazaarghost_dagster.demo.runs import Fight, Scene
from bazaarghost_dagster.demo.video import write_vod
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.catalog import shared_profile
from bazaarghost_dagster.pipeline.catalog.preview import make_preview
from bazaarghost_dagster.pipeline.catalog.vetting import resolve_one
from bazaarghost_dagster.pipeline.scanning.batch import scan_lease
from bazaarghost_dagster.pipeline.scanning.recording import Outcome
from bazaarghost_dagster.pipeline.scanning.runners.local import LocalRunner
from bazaarghost_dagster.stores.control import leases
from bazaarghost_dagster.stores.control.database import column
from tests.support.ops import ago, served
from tests.support.patch import after_the_patch, emblem_of
from tests.support.pipeline import catalog, due_chunks, vet

pytestmark = pytest.mark.thorough

SCENES = [
    Scene(40, "Quillon", "legend", Fight(1, 0, "streamer")),
    Scene(170, "Marrowind", "gold", Fight(2, 1, "ghost")),
    Scene(300, "pixel_fox7", "silver", Fight(3, 1, "streamer", prestige=18)),
]


def scan_what_is_due(index):
    lease = leases.claim(index.control, due_chunks(index.stores), "backlog", "local", 600)
    told = list(scan_lease(index.stores, lease, lambda: LocalRunner(index.home)))
    sweep(index.stores, "requested")
    index.publish()
    return [each.result for each in told if isinstance(each, Outcome)]


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


def test_two_marks_and_one_button_find_everyones_fights(index, page, tmp_path):
    with after_the_patch(spared=["Quillon"]):
        write_vod(tmp_path / "vod", 350, SCENES)
    channels = [index.twitch.add_channel(login) for login in ("lantern", "kettle")]
    for channel in channels:
        index.twitch.add_vod(channel, media=tmp_path / "vod", created_at=ago(days=1))
    vet(index.stores, *channels)
    catalog(index.stores)
    whole = scan_what_is_due(index)
    before = index.published()
    assert list(before.values()) == ["Quillon"] * 2

    with served(create_app(index.home)) as url:
        page.goto(f"{url}/patch")
        expect(page.locator("main")).to_contain_text("4 fights whose plate was not found, for 2 streamers")
        page.get_by_role("link", name="Mark the frame at 0:02:5").first.click()
        page.get_by_label("Rank").select_option("gold")
        page.get_by_label("Holds for").select_option("everyone")
        picture = page.locator("#picture")
        picture.click(position={"x": 20, "y": 400})
        expect(page.get_by_role("alert")).to_contain_text("No name is read there")
        (x, y), box = emblem_of("Marrowind"), picture.bounding_box()
        picture.click(position={"x": x * box["width"] + 3, "y": y * box["height"] - 5})
        expect(page.locator("#trial")).to_contain_text("Marrowind, gold")
        expect(page.locator("#trial")).to_contain_text("1 of 3 others")
        press(page, "Save for everyone")

        # The next frame shows the other rank. It is marked by keyboard, from the middle of the frame.
        page.get_by_label("Rank").press("s")
        x, y = emblem_of("pixel_fox7")
        for key, percent in (("ArrowRight", 100 * x - 50), ("ArrowUp", 50 - 100 * y)):
            for step in [f"Shift+{key}"] * int(percent // 5) + [key] * round(percent % 5 * 2):
                picture.press(step)
        picture.press("Enter")
        expect(page.locator("#trial")).to_contain_text("3 of 3 others")
        press(page, "Save for everyone")
        press(page, "Rescan unseen stretches")

        stretches = scan_what_is_due(index)
        page.goto(f"{url}/patch")
        expect(page.locator("main")).to_contain_text("No fight on the game's clock is without its plate")
        press(page, "Remove")
        expect(page.locator("#everyone")).to_contain_text("There is none")

    found = index.query("select name, rank, winner from matchups order by time")
    assert [tuple(row.values()) for row in found[::2]] == [(s.name, s.rank, s.fight.winner) for s in SCENES]
    assert (len(index.published()), before.items() <= index.published().items()) == (6, True)
    news = column(index.control, "select name from control.news")
    assert sorted(news) == sorted(index.published().values())  # each once, as followers would be told
    assert list(index.home.path.glob("unseen/*")) == []
    assert sum(each.fetched_bytes for each in stretches) < sum(each.fetched_bytes for each in whole)


def test_a_failed_preview_is_mended_for_that_streamer_alone(index, page, tmp_path):
    with after_the_patch():
        write_vod(tmp_path / "vod", 220, SCENES[:2])
    index.twitch.add_vod(index.twitch.add_channel("lantern"), media=tmp_path / "vod", created_at=ago(days=1))
    streamer, _ = resolve_one(index.stores, "lantern")
    assert make_preview(index.stores, streamer.streamer_id).plates == []

    with served(create_app(index.home)) as url:
        page.goto(f"{url}/patch?streamer={streamer.streamer_id}")
        page.get_by_role("link", name="Mark the frame at 0:02:52").click()
        page.get_by_label("Rank").select_option("gold")
        for label, share in zip(("Across", "Down"), emblem_of("Marrowind"), strict=True):
            page.get_by_label(label).fill(f"{100 * share:.0f}")
        press(page, "Try it")
        press(page, "Save for lantern")

    assert [plate["name"] for plate in make_preview(index.stores, streamer.streamer_id).plates] == ["Marrowind"]
    assert shared_profile.stored(index.control) == {}
