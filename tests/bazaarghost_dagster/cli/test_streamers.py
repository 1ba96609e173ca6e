import pytest

from bazaarghost_dagster.cli.streamers import vet
from bazaarghost_dagster.demo.double.youtube import YouTubeChannel
from bazaarghost_dagster.demo.runs import Scene
from bazaarghost_dagster.demo.video import write_vod
from bazaarghost_dagster.stores.control import streamers
from tests.support.pipeline import command


@pytest.mark.thorough
@pytest.mark.parametrize("heights", [(480,), (160, 480)], ids=["the source alone", "with transcodes"])
def test_a_preview_says_what_a_channel_without_transcodes_costs(stores, twitch, tmp_path, heights):
    write_vod(tmp_path / "vod", 20, [Scene(5, "Marrow", "gold")], heights=heights)
    twitch.add_vod(twitch.add_channel("small"), media=tmp_path / "vod")
    said = command(stores.home, "streamers", "preview", "small").stdout
    assert "Marrow" in said
    assert ("no transcodes" in said) == (len(heights) == 1)


def test_a_sheet_vets_the_holders_of_its_ids_and_a_dry_run_nobody(stores, twitch, tmp_path):
    renamed, off = twitch.add_channel("new_name"), twitch.add_channel("off")
    twitch.add_channel("old_name")
    sheet = tmp_path / "streamers.csv"
    sheet.write_text(f"id,login,processing_enabled\n{renamed.id},old_name,t\n{off.id},off,f\n")

    said = command(stores.home, "streamers", "vet", sheet, "--dry-run").stdout
    assert said == "Skipped line 3: its processing_enabled is not true.\nWould vet new_name.\n"
    assert (
        "Would vet old_name."
        in command(stores.home, "streamers", "vet", sheet, "--dry-run", "--column", "login").stdout
    )
    assert streamers.find(stores.control) == []
    command(stores.home, "streamers", "vet", sheet)
    assert streamers.vetted_ids(stores.control) == [renamed.id]


def test_ids_that_fit_none_of_their_logins_vet_nobody(stores, twitch, tmp_path):
    rows = [f"{twitch.add_channel(f'stranger{n}').id},ours{n}" for n in range(3)]
    (tmp_path / "sheet.csv").write_text("\n".join(["id,login", *rows]))
    assert "--column" in command(stores.home, "streamers", "vet", tmp_path / "sheet.csv", status=2).stderr
    assert streamers.find(stores.control) == []


def test_a_sheet_vets_its_youtube_channels_and_no_twitch_stranger_of_the_same_name(index, tmp_path):
    index.twitch.add_channel("otter")
    lantern = index.twitch.add_channel("lantern")
    index.twitch.youtube.add("The Bazaar", channel=(otter := YouTubeChannel("OtterPlays", "Otter")))
    (tmp_path / "sheet.csv").write_text("name,url\nOtter,youtube.com/@OtterPlays\nLantern,twitch.tv/lantern\n")
    index.run(vet, tmp_path / "sheet.csv")
    assert set(streamers.vetted_ids(index.control)) == {lantern.id, f"yt-{otter.id}"}
