"""The CPU that getting a rendition's keyframes costs, with the worker's MPEG-TS reader and with FFmpeg's.

python benchmarks/demuxing.py [FOLDER_OF_TS_SEGMENTS]

Without a folder it draws 30 minutes of 160p at 30 fps.
"""

import sys
import tempfile
import time
from pathlib import Path

from bazaarghost_dagster.demo.video import write_vod
from sfot.media.decoding import Decoder
from sfot.media.demuxing import demux_with_ffmpeg
from sfot.media.groups import cut_into_groups
from sfot.media.transport import demux_h264

ROUNDS = 3


def keyframe_cost(segments, demux):
    """CPU seconds of demuxing, and of decoding."""
    decoder, demuxing, decoding = Decoder(threads=1), 0, 0
    for segment in segments:
        began = time.process_time()
        packets = demux(segment)
        times = packets.stamps.tolist()
        groups = list(cut_into_groups(packets.codec, times, packets.keys, max(times), packets.payload))
        demuxed = time.process_time()
        for group in groups:
            assert len([*decoder.decode(group, [0]), *decoder.drain()]) == 1
        demuxing, decoding = demuxing + demuxed - began, decoding + time.process_time() - demuxed
    return demuxing, decoding


def report(folder):
    segments = [path.read_bytes() for path in folder.glob("*.ts")]
    print(f"{len(segments)} segments, {sum(map(len, segments)) / 1e6:.0f} MB; CPU seconds, best of {ROUNDS}")
    totals = []
    for name, demux in {"FFmpeg": demux_with_ffmpeg, "sfot": demux_h264}.items():
        demuxing, decoding = min((keyframe_cost(segments, demux) for _ in range(ROUNDS)), key=sum)
        totals.append(demuxing + decoding)
        print(f"{name:7} demux {demuxing:.3f}  decode {decoding:.3f}  share of FFmpeg's {totals[-1] / totals[0]:.2f}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        report(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            write_vod(Path(scratch), 1800, [], heights=[160], fps=30)
            report(Path(scratch) / "160p30")
