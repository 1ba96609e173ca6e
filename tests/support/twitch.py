"""Fixtures around the Twitch double. Import the ones a test module needs."""

import pytest

from bazaarghost_dagster.demo.double import TwitchDouble
from bazaarghost_dagster.demo.video import Scene, write_vod

SCENES = [Scene(12, "Marrow", "gold"), Scene(41, "pixel_fox7", "silver")]


@pytest.fixture
def twitch():
    with TwitchDouble() as double:
        yield double


@pytest.fixture(scope="session")
def vod_folder(tmp_path_factory):
    """60 s in the renditions 160p10 and 480p10, showing `SCENES`. Shared: don't change it."""
    # Each module that imports this fixture gets its own copy of it, so the folder does the remembering.
    folder = tmp_path_factory.getbasetemp() / "shared-vod"
    if not (folder / "master.m3u8").exists():
        write_vod(folder, 60, SCENES)
    return folder
