"""No shortcut has the last word: whatever breaks it, FFmpeg's ordinary path gets the same bytes."""

from dataclasses import replace

import pytest

from sfot.media import demuxing
from sfot.media.transport import demux_h264
from tests.support.media import checked_times, gaps_in, write_single


def crash(_):
    raise IndexError


def changed(**changes):
    """The fast reader, with each named field of its answer made from the true answer."""

    def read(content):
        true = demux_h264(content)
        return replace(true, **{name: change(true) for name, change in changes.items()})

    return read


BREAKAGES = {
    "declines": lambda _: None,
    "raises": crash,
    "raises later": changed(payload=lambda _: crash),
    "gives empty pictures": changed(payload=lambda _: lambda index: b""),
    "loses each picture's end": changed(payload=lambda true: lambda index: true.payload(index)[:-200]),
    "loses one picture's end": changed(payload=lambda true: lambda i: true.payload(i)[: -200 if i == 40 else None]),
    "finds no keyframe": changed(keys=lambda _: []),
    "mistakes the keyframes": changed(keys=lambda true: [key + 1 for key in true.keys]),
    "stops early": changed(stamps=lambda true: true.stamps[:20], keys=lambda _: [0]),
}


@pytest.mark.parametrize("reader", BREAKAGES.values(), ids=BREAKAGES)
def test_a_broken_fast_reader_costs_no_frame_and_no_download(tmp_path, monkeypatch, twitch, add_vod, watch, reader):
    video = watch(add_vod(write_single(tmp_path, noise=True)))
    monkeypatch.setattr(demuxing, "demux_h264", reader)
    items = list(video.scout.keyframes(0, 30, cadence=2))

    assert (checked_times(items), gaps_in(items)) == (list(range(0, 30, 2)), [])
    assert len(twitch.requests(path=".ts")) == 3


def test_the_shortcut_is_taken_again_after_a_damaged_keyframe(tmp_path, monkeypatch, opened):
    segment = write_single(tmp_path, *[10] * 4, noise=True) / "chunked/0.ts"
    content = segment.read_bytes()
    segment.write_bytes(content[: 188 * 9] + content[188 * 11 :])
    demuxed, demux = [], demuxing.demux_with_ffmpeg
    monkeypatch.setattr(demuxing, "demux_with_ffmpeg", lambda content: demuxed.append(content) or demux(content))
    items = list(opened(tmp_path / "master.m3u8").scout.keyframes(0, 40, cadence=2))

    assert (checked_times(items), gaps_in(items)) == (list(range(2, 40, 2)), [(0, 2)])
    assert demuxed == [segment.read_bytes()]
