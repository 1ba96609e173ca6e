import pytest

from bazaarghost_dagster.base.errors import BadInput, PermanentError
from bazaarghost_dagster.cli.importing import import_
from bazaarghost_dagster.pipeline.scanning.importing import Window, import_windows, read_windows
from sfot.records import Result, to_line
from tests.support.pipeline import catalog, due_chunks, result_for, row_of, seen, vet


def output(*detections, source="https://www.twitch.tv/videos/1", start=0, end=600):
    result = result_for(f"1_{start}_{end}", source=source, detections=len(detections))
    return "".join(f"{to_line(record)}\n" for record in (*detections, result)).replace(f'"1_{start}_{end}"', "null")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_output_saved_on_any_system_is_read(tmp_path, encoding):
    text = output(seen(10, "Ada")) + "\n" + output(seen(700, "Bob"), start=600, end=900)
    (tmp_path / "scan").write_text(text, encoding=encoding, newline="\r\n")
    windows = read_windows(tmp_path / "scan")
    assert [(w.start, w.end, [d.name for d in w.detections]) for w in windows] == [
        (0, 600, ["Ada"]),
        (600, 900, ["Bob"]),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("", "no finished scan", id="empty"),
        pytest.param("name,time\n", "line 1", id="not JSON"),
        pytest.param(to_line(seen(1, "Ada")), "cut short", id="no result"),
        pytest.param(output(seen(1, "Ada")).partition("\n")[2], "counts 1 detections", id="a line lost"),
        pytest.param(output(seen(1, "Ada", confidence=7)), "out of range", id="confidence"),
        pytest.param(output(seen(1, "A\0da")), "name", id="control character"),
        pytest.param(output(seen(1, "Ada", evidence="PHN2Zz4=")), "JPEG", id="evidence"),
        pytest.param(output(source="/videos/mine.mp4"), "no public link", id="a local file"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "scan").write_text(text)
    with pytest.raises(BadInput, match=cause):
        read_windows(tmp_path / "scan")


def test_a_window_is_shared_among_chunks_and_a_half_covered_one_stays_to_do(stores, twitch, tmp_path):
    channel = twitch.add_channel("streamer")
    vod = twitch.add_vod(channel, duration=5400)
    vet(stores, channel)
    keys = catalog(stores)
    (tmp_path / "scan").write_text(output(seen(10, "Ada"), seen(1800, "Bob"), source=vod.url, end=2000))
    import_windows(stores, read_windows(tmp_path / "scan"))
    chunks = [row_of(stores, "chunks", chunk_key=key) for key in keys]
    assert [(c["state"], c["matchups"], c["gap_seconds"]) for c in chunks] == [
        ("done", 1, 0),
        ("pending", 1, 1600),
        ("pending", None, None),
    ]


def test_many_videos_are_cataloged_together_without_a_probe(index):
    vods = [index.twitch.add_vod(index.twitch.add_channel(f"channel{number}")) for number in range(6)]
    index.twitch.delete_vod(vods[0])
    halves = [(0, 900), (900, 3600)]
    windows = [
        Window(Result(status="complete", source=vod.url, start=a, end=b, worker_version=1), [seen(a + 5, "Kai")], a, b)
        for vod in vods
        for a, b in halves
    ]
    imported = import_windows(index.stores, windows)
    assert (list(imported.failures), index.names(), due_chunks(index.stores)) == ([vods[0].url], ["Kai"] * 10, [])
    assert index.twitch.requests("usher.ttvnw.net") == []


def test_an_import_that_would_lose_matchups_says_that_it_is_held(index, tmp_path):
    [vod] = index.add(["Marrow", "Vesper", "Quill"])
    (tmp_path / "scan").write_text(output(source=vod.url, end=1800))
    with pytest.raises(PermanentError, match="rescan --accept"):
        index.run(import_, tmp_path / "scan")
    assert index.published_names() == ["Marrow", "Quill", "Vesper"]
