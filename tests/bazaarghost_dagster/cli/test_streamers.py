import pytest
from click.testing import CliRunner

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.cli.streamers import queue, vet
from bazaarghost_dagster.demo.double.youtube import YouTubeChannel
from bazaarghost_dagster.demo.runs import Scene
from bazaarghost_dagster.demo.video import write_vod
from bazaarghost_dagster.stores.control import previews, streamers
from sfot.samples import Judgement, Verdict
from tests.support.pipeline import command
from tests.support.vetting import previewed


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


@pytest.fixture
def waiting(index):
    """By login. In the queue's order: covered, big, declined, small, and those with nothing to count."""
    ids = {
        "small": previewed(index, "small"),
        "big": previewed(index, "big", vods=3),
        "covered": previewed(index, "covered", Verdict.NAME_COVERED, vods=4),
        "declined": previewed(index, "declined", vods=2),
        "empty": previewed(index, "empty", Verdict.NO_VODS, vods=0),
        "new": previewed(index, "new", None),
        "hidden": previewed(index, "hidden", vods=9),
    }
    streamers.unvet(index.control, ids["declined"])
    streamers.set_hidden(index.control, ids["hidden"], True)
    return ids


def vetted(index):
    return {each["login"] for each in streamers.vetted_names(index.control)}


def test_a_list_leaves_out_and_names_those_whose_preview_failed(index, waiting, tmp_path):
    (listed := tmp_path / "all.txt").write_text("\n".join(waiting))
    assert "Left out covered" in index.run(vet, listed, "--dry-run")
    assert vetted(index) == set()
    assert index.run(vet, listed).splitlines()[-3:] == [
        "Left out covered, whose preview failed: name covered. For a reason.",
        "Left out empty, whose preview failed: no VODs. For a reason.",
        "2 of 7 left out. --include-failed vets them too.",
    ]
    assert vetted(index) == {"small", "big", "declined", "new"}
    assert "Left out covered" in index.run(vet, "covered", "empty")
    assert index.run(vet, "empty") == "Vetted empty. Their preview failed: no VODs. For a reason.\n"
    index.run(vet, listed, "--include-failed")
    assert vetted(index) == waiting.keys() - {"hidden"}


def test_the_queue_is_shown_and_vetted_by_the_page_or_by_verdict(index, waiting, monkeypatch):
    lines = [" ".join(line.split()) for line in index.run(queue).splitlines()]
    assert lines[1:4] == [
        "covered 4 144 MB name covered For a reason.",
        "big 3 108 MB reads well Marrow, Quillon",
        "declined 2 72 MB reads well (you unvetted them) Marrow, Quillon",
    ]
    assert lines[-1].endswith("vets 2, whose VODs would download 144 MB.")

    monkeypatch.setattr("bazaarghost_dagster.pipeline.catalog.vetting.QUEUE_PAGE", 3)
    with pytest.raises(BadInput, match="only 2 pages"):
        index.run(queue, "--page", 3)
    index.run(queue)
    assert "Left out covered" in index.run(vet, "--page", 1)
    assert vetted(index) == {"big"}
    assert index.run(vet, "--reads-well") == "Vetted small.\n"
    assert "nobody to vet" in index.run(vet, "--reads-well")


def test_a_page_is_vetted_as_it_was_shown_however_the_queue_has_moved(index, monkeypatch):
    monkeypatch.setattr("bazaarghost_dagster.pipeline.catalog.vetting.QUEUE_PAGE", 2)
    previewed(index, "first", vods=4)
    mended = previewed(index, "mended", Verdict.NAME_COVERED, vods=3)
    previewed(index, "third", vods=2)
    with pytest.raises(BadInput, match="Look at the page first"):
        index.run(vet, "--page", 1)
    index.run(queue)
    index.run(queue, "--page", 2)

    previewed(index, "newcomer", vods=9)
    previews.record(index.control, mended, Judgement(Verdict.READS_WELL, "Now it does."), [])
    assert index.run(vet, "--page", 1) == "Vetted first.\n"
    assert index.run(vet, "--page", 2) == "Vetted third.\n"
    assert "nobody to vet" in index.run(vet, "--page", 1)


def test_a_list_leaves_out_a_preview_that_broke_off_and_counts_those_who_had_none(index):
    previews.postpone(index.control, previewed(index, "broken", None), "The worker could not decode it.")
    previewed(index, "unseen", None)
    said = CliRunner().invoke(vet, ["broken", "unseen"], obj=index.home, catch_exceptions=False)
    assert said.output.splitlines() == [
        "Vetted unseen.",
        "Left out broken, whose preview failed: The worker could not decode it.",
        "1 of 2 left out. --include-failed vets them too.",
        "1 of 2 had no preview yet, so nobody has checked that their plates read.",
    ]
