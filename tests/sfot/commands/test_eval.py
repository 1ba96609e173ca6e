# ruff: noqa: F811 (`sfot` is a fixture)
import pytest
from PIL import Image

from sfot.errors import ExitStatus
from sfot.evaluate import same_name
from tests.support.screens import board, covered, screen
from tests.support.worker import sfot  # noqa: F401


def test_scores_a_folder_and_lists_the_mistakes(sfot, tmp_path):
    images = {
        "Kai": screen("Kai"),
        "masked": screen(None),
        "webcam": covered(screen("Grandmother"), 652),
        "mislabelled": screen("Marlowe"),
        "unlisted": screen("Bo"),
        "empty": board(),
        "missed": board(),
    }
    for stem, rgb in images.items():
        Image.fromarray(rgb).save(tmp_path / f"{stem}.png")
    (tmp_path / "labels.tsv").write_text(
        "# file, rank, name, state\nKai\tgold\nmasked.png\tgold\t******\nwebcam.png\tgold\tGrand\tpartial\n"
        "mislabelled.png\tsilver\tMarlow\nmissed.png\tgold\tAda\n"
    )
    outcome = sfot("eval", str(tmp_path))
    assert [line["file"] for line in outcome.of_type("mistake")] == ["mislabelled.png", "missed.png", "unlisted.png"]
    assert outcome.lines[-1] == {
        "type": "evaluation",
        "images": 7,
        "plates": 5,
        "recall": 0.8,
        "precision": 0.8,
        "names_exact": 0.3333,
        "covered_or_masked_right": 1,
        "ranks_right": 0.75,
        "wrong_but_sure": 2,
    }


@pytest.mark.parametrize(
    ("labels", "complaint"),
    [
        (None, "labels.tsv: No such file"),
        ("a.png", "line 1: write FILE, RANK"),
        ("\nb.png\tgold", "line 2: there is no image 'b.png'"),
        ("a.png\tplatinum", "'platinum' is not one of"),
        ("a.png\tgold\tKai\thidden", "'hidden' is not one of"),
    ],
    ids=["missing", "short", "no image", "rank", "state"],
)
def test_refuses_bad_labels(sfot, tmp_path, labels, complaint):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    if labels:
        (tmp_path / "labels.tsv").write_text(labels)
    outcome = sfot("eval", str(tmp_path))
    assert outcome.status == ExitStatus.USAGE
    assert complaint in outcome.error["message"]


@pytest.mark.parametrize(
    ("read", "right"),
    [("Grand", True), ("Gran", True), ("Grandm", True), ("Gra", False), ("Grandmo", False), ("Grant", False)],
)
def test_a_covered_name_may_be_one_letter_short_or_long(read, right):
    assert same_name("Grand", read, covered=True) == right
    assert same_name("Grand", read, covered=False) == (read == "Grand")
