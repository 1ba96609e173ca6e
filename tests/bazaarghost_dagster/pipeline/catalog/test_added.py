from datetime import timedelta

from bazaarghost_dagster.pipeline.catalog.added import add_video
from bazaarghost_dagster.stores.control import waiting_work
from sfot.records import VideoInfo


def test_growing_videos_are_added_again_together_on_the_half_hour(stores):
    growing, turns = VideoInfo(platform="hls", duration=600, finished=False), set()
    with stores.control.transaction():  # in which Postgres's clock stands still
        for url in ("https://cdn.example/a.m3u8", "https://cdn.example/b.m3u8"):
            add_video(stores, url, info=growing)
            work = waiting_work.find(stores.control, "video", url)
            turns.add(work.not_before)
    (turn,) = turns
    assert turn.timestamp() % 1800 == 0
    assert timedelta(0) < turn - work.requested_at <= timedelta(minutes=30)
