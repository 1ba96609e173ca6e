import pytest

from bazaarghost_dagster.demo.video import Scene, write_vod
from tests.support.pipeline import command


@pytest.mark.parametrize("heights", [(480,), (160, 480)], ids=["the source alone", "with transcodes"])
def test_a_preview_says_what_a_channel_without_transcodes_costs(stores, twitch, tmp_path, heights):
    write_vod(tmp_path / "vod", 20, [Scene(5, "Marrow", "gold")], heights=heights)
    twitch.add_vod(twitch.add_channel("small"), media=tmp_path / "vod")
    said = command(stores.home, "streamers", "preview", "small").stdout
    assert "Marrow" in said
    assert ("no transcodes" in said) == (len(heights) == 1)
