"""What is kept of the segments that were fetched by byte range."""

from sfot.media.beginnings import Beginnings
from sfot.media.http import Reply
from sfot.media.segment_list import Resource, Segment

TEN_SECONDS_OF_1080P = b"\x47\x1f\xff\x10".ljust(188) * 40_000  # packets of padding


def test_the_two_segments_of_one_plate_are_fetched_once():
    lengths = []

    def load(segment, offset, length):
        lengths.append(len(body := TEN_SECONDS_OF_1080P[offset : offset + length]))
        return Reply(segment.media.uri, body, len(TEN_SECONDS_OF_1080P))

    beginnings = Beginnings(load, len(TEN_SECONDS_OF_1080P) / 10)
    segments = [Segment(start, start + 10, Resource(f"{start}.ts", None), None, False) for start in (0, 10)]
    for segment in segments:
        beginnings.groups(segment, b"", until=segment.end)

    assert [beginnings.completed(segment) == TEN_SECONDS_OF_1080P for segment in segments] == [True, True]
    assert sum(lengths) == 2 * len(TEN_SECONDS_OF_1080P)
