"""The cataloger knows no platform: one that is only a class in the registry is vetted, listed and planned."""

from datetime import UTC, datetime, timedelta

import pytest

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.records import Lookup, Segments, Span, Streamer, Vod
from bazaarghost_dagster.pipeline.catalog import vetting
from bazaarghost_dagster.pipeline.catalog.chunks import plan_chunks
from bazaarghost_dagster.pipeline.catalog.segments import find_segments, look_up_more
from bazaarghost_dagster.pipeline.catalog.vods import list_vods
from bazaarghost_dagster.platforms import registry
from bazaarghost_dagster.platforms.base import ChannelPlatform, Listed, Pace
from bazaarghost_dagster.stores.control.incidents import open_keys
from tests.support.pipeline import vet


@pytest.fixture
def tube(stores, monkeypatch):
    class Tube(ChannelPlatform):
        name, id_prefix, service_name = "tube", "tb", "Tube"
        listing_call, lookup_call = "tube_listing", "tube_videos"
        pace = Pace(timedelta(days=1), timedelta(hours=1), lookups_per_run=2, rest=timedelta(minutes=1))
        failure, asked_in_full = None, []
        vod_id = check = None

        @classmethod
        def list_link(cls, text):
            return text if text.startswith("https://tube.example/") else None

        @classmethod
        def is_turned_away(cls, failure):
            return failure == "Go away."

        def find_channel(self, link):
            return Streamer("tb-ghost", "tb-ghost", "Ghost", platform="tube"), link

        def list_videos(self, channel, *, in_full, since=None):
            self.asked_in_full.append(in_full)
            if self.failure:
                raise TransientError(self.failure)
            days = {f"tb-{day}": datetime(2026, 3, day, tzinfo=UTC) for day in (1, 2, 3)}
            return Listed([Vod(key, "tube", "tb-ghost", key, "Runs", days[key], 60, False) for key in days], in_full)

        def look_up(self, vod, **_):
            return Lookup(Segments(vod.vod_id, "confirmed", None, 60, False, (Span(10, 60),)), "sure")

    for platforms in (registry.PLATFORMS, registry.WITH_CHANNELS):
        monkeypatch.setitem(platforms, "tube", Tube)
    assert (
        vetting.approve(stores, *vetting.resolve_one(stores, "https://tube.example/ghost")) == "Vetted Ghost on Tube."
    )
    return Tube


def an_hour_passes(stores):
    stores.control.execute("update control.streamers set listed_at = listed_at - interval '61 minutes'")


def test_it_is_listed_and_looked_up_at_its_own_pace(stores, tube):
    assert [list_vods(stores).new_or_changed, list_vods(stores).channels, find_segments(stores).confirmed] == [3, 0, 2]
    assert sorted(map(str, plan_chunks(stores))) == ["tb-2_000010_000060", "tb-3_000010_000060"]
    assert [look_up_more(stores, None, None), look_up_more(stores, None, None)] == [True, False]
    an_hour_passes(stores)
    assert (list_vods(stores).new_or_changed, tube.asked_in_full) == (0, [True, False])


def test_its_outage_fails_a_run_only_if_no_other_platform_has_work_to_go_on_with(stores, tube, twitch):
    tube.failure = "No answer."
    assert (list_vods(stores).is_unanswered, open_keys(stores.control)) == (True, ["lookups_failing:tube_listing"])
    vet(stores, twitch.add_channel("lantern"))
    assert [list_vods(stores).is_unanswered, list_vods(stores).is_unanswered] == [False, False]
    tube.failure = None
    assert (list_vods(stores).channels, open_keys(stores.control)) == (1, [])


def test_once_it_has_turned_us_away_it_is_left_alone(stores, tube):
    tube.failure = "Go away."
    assert [list_vods(stores).is_unanswered, list_vods(stores).is_unanswered] == [False, False]
    assert (tube.asked_in_full, open_keys(stores.control)) == ([True], ["tube_blocked"])
