from contextlib import ExitStack

import pytest

from sfot.media.sources import open_video
from sfot.settings import Settings
from tests.support.youtube import youtube  # noqa: F401


@pytest.fixture
def opened():
    """Opens a source with quick retries, and closes it after the test."""
    with ExitStack() as stack:

        def open_source(source, **settings):
            return stack.enter_context(open_video(str(source), Settings(**{"backoff": 0, "retries": 2} | settings)))

        yield open_source


@pytest.fixture
def add_vod(twitch):
    channel = twitch.add_channel("ghost")
    return lambda folder, **details: twitch.add_vod(channel, media=folder, **details)


@pytest.fixture
def watch(twitch, opened):
    """Opens a VOD of the double by its twitch.tv link."""
    return lambda vod, **settings: opened(vod.url, twitch_base_url=twitch.base_url, **settings)
