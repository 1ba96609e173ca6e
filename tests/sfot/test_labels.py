import pytest

from sfot.errors import SfotError
from sfot.labels import MAX_LABELS_BYTES, Label, read_labels


def read(folder, content):
    for name in ("Ada.png", "two words.png", "empty.png"):
        (folder / name).touch()
    (folder / "labels.tsv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return {path.name: label for path, label in read_labels(folder).items()}


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("Ada\tgold\ntwo words.png\tlegend\tBo\tpartial\n", id="plain"),
        pytest.param("File\tRank\tName\tState\nAda\tGold\t\t\n\t\t\t\ntwo words\tLEGEND\tBo\tPartial\n", id="head"),
        pytest.param(
            "rank\timage\tstate\tname\tnotes\ngold\tAda\nlegend\ttwo words\tpartial\tBo\tok\n", id="reordered"
        ),
        pytest.param('"Ada"\t"gold"\r\n"two words"\t"legend"\t"Bo"\t"partial"\r\n'.encode("utf-16"), id="Excel"),
        pytest.param('# by hand\nAda   gold\n"two words" legend Bo partial\n', id="spaces"),
    ],
)
def test_every_way_of_saving_gives_the_same_labels(tmp_path, content):
    assert read(tmp_path, content) == {
        "Ada.png": Label("Ada", "complete", "gold"),
        "two words.png": Label("Bo", "partial", "legend"),
        "empty.png": None,
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param("file\trank\tplayer\nAda\tgold\tBo\n", "line 1: call the columns", id="a column of what?"),
        pytest.param("\n" * (MAX_LABELS_BYTES + 1), "over the limit", id="too large"),
    ],
)
def test_doubtful_labels_are_refused(tmp_path, content, cause):
    with pytest.raises(SfotError, match=cause):
        read(tmp_path, content)


def test_a_rank_may_be_unknown(tmp_path):
    assert read(tmp_path, "Ada.png\t\tAda\tcomplete\n")["Ada.png"] == Label("Ada", "complete", None)
