"""Results and audits, from the real worker on drawn runs to search."""

import pytest

from bazaarghost_dagster.cli.streamers import streamers as streamers_command
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.catalog.preview import make_preview
from bazaarghost_dagster.pipeline.scanning.batch import scan_lease
from bazaarghost_dagster.pipeline.scanning.runners.local import LocalRunner
from bazaarghost_dagster.stores.control import leases
from tests.support.pipeline import catalog, due_chunks, finish, row_of, vet


def scan_what_is_due(index):
    lease = leases.claim(index.control, due_chunks(index.stores), "backlog", "local", 60)
    results = [event.result for event in scan_lease(index.stores, lease, lambda: LocalRunner(index.home))]
    sweep(index.stores, "requested")
    index.publish()
    return results


@pytest.fixture
def channel(index, twitch):
    index.home.values.update(BAZAARGHOST_WINDOW_MINUTES="5", BAZAARGHOST_AUDIT_SHARE="0")
    channel = twitch.add_channel("runner")
    vet(index.stores, channel)
    return channel


@pytest.mark.thorough
def test_an_audit_that_finds_a_miss_turns_skipping_off_rescans_and_alerts(index, twitch, channel, odd_run_folder):
    twitch.add_vod(channel, media=odd_run_folder)
    catalog(index.stores)
    scan_what_is_due(index)
    assert (index.published_names(), index.incidents()) == (["OnTime"], [])

    index.home.values["BAZAARGHOST_AUDIT_SHARE"] = "1"
    twitch.add_vod(channel, media=odd_run_folder)
    catalog(index.stores)
    assert [result.skipping for result in scan_what_is_due(index)] == ["audit"]
    assert index.incidents() == [f"skipping_missed:{channel.id}"]
    assert [result.skipping for result in scan_what_is_due(index)] == ["off"]
    assert (index.published_names(), due_chunks(index.stores)) == (["OnTime"] * 2 + ["OutOfHours"] * 2, [])

    assert index.run(streamers_command, "skipping", "runner", "on") == "Skipping is on for runner.\n"
    assert index.incidents() == []


def test_a_scan_that_was_under_way_when_skipping_went_off_is_repeated(index, twitch, channel):
    twitch.add_vod(channel, duration=300)
    [key] = catalog(index.stores)
    index.run(streamers_command, "skipping", "runner", "off")
    finish(index.stores, key, skipping="on", skipped_seconds=200)
    assert due_chunks(index.stores) == [key]


def test_a_preview_is_audited(index, twitch, channel, odd_run_folder):
    twitch.add_vod(channel, media=odd_run_folder)
    assert make_preview(index.stores, channel.id).clock == (
        "The game's clock told who won 1 of 2 fights. "
        "Skipping would have missed a matchup, so it is off for this channel."
    )
    assert row_of(index.stores, "no_skipping", subject=channel.id)
