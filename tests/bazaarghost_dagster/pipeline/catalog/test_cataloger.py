import pytest

from bazaarghost_dagster.demo.double import BAZAAR, CHATTING
from bazaarghost_dagster.pipeline.catalog import vetting
from bazaarghost_dagster.pipeline.catalog.added import add_video
from bazaarghost_dagster.pipeline.catalog.estimate import estimate_streamers
from bazaarghost_dagster.pipeline.catalog.segments import find_segments
from bazaarghost_dagster.pipeline.catalog.streamers import discover
from bazaarghost_dagster.pipeline.catalog.vods import list_vods
from bazaarghost_dagster.platforms.base import CredentialsRefused
from bazaarghost_dagster.stores.control import streamers, vods
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake.standing import standings
from tests.support.pipeline import catalog, row_of, vet


def listed(stores):
    return {row.login: vars(row) for row in streamers.find(stores.control)}


def open_incidents(stores):
    return column(stores.control, "select key from control.incidents where closed_at is null")


def lake_files(stores):
    return sorted(stores.lake.path.rglob("*.parquet"))


def test_discovery_finds_who_streams_or_has_streamed_the_game(stores, twitch):
    twitch.go_live(twitch.add_channel("live_now"), store_vod=False)
    twitch.add_vod(twitch.add_channel("last_week"), duration=600)
    twitch.go_live(twitch.add_channel("chatter"), game=CHATTING)
    discover(stores)
    assert listed(stores).keys() == {"live_now", "last_week"}
    assert catalog(stores) == []
    assert column(stores.control, "select vod_id from control.vods") == []


def test_a_renamed_streamer_stays_one_vetted_streamer(stores, twitch):
    channel = twitch.add_channel("before")
    vet(stores, channel)
    twitch.rename(channel, "after")
    discover(stores)
    assert [(login, bool(row["vetted_at"])) for login, row in listed(stores).items()] == [("after", True)]
    assert streamers.read(stores.control, [channel.id])[channel.id].login == "after"


def test_vetting_a_login_that_changed_hands_vets_its_new_owner(stores, twitch):
    first = twitch.add_channel("wanted")
    vetting.resolve(stores, ["wanted"])
    twitch.rename(first, "moved_on")
    second = twitch.add_channel("wanted")
    vet(stores, second)
    assert column(stores.control, "select streamer_id from control.streamers where vetted_at is not null") == [
        second.id
    ]
    assert vetting.known_streamer(stores.control, "wanted").streamer_id == second.id


def test_only_confirmed_bazaar_segments_get_chunks(stores, twitch):
    channel = twitch.add_channel("streamer")
    whole = twitch.add_vod(channel, duration=2000)
    mixed = twitch.add_vod(channel, duration=7200, chapters=[(0, CHATTING), (900, BAZAAR), (2400, CHATTING)])
    twitch.add_vod(channel, duration=2000, game=CHATTING)
    vet(stores, channel)
    assert catalog(stores) == [
        f"{whole.id}_000000_001800",
        f"{whole.id}_001800_002000",
        f"{mixed.id}_000900_001800",
        f"{mixed.id}_001800_002400",
    ]
    assert listed(stores)["streamer"]["eligible_vods"] == 2


def test_cataloging_again_changes_nothing(stores, twitch):
    channel = twitch.add_channel("streamer")
    twitch.add_vod(channel, duration=2000)
    vet(stores, channel)
    catalog(stores)
    files, lookups = lake_files(stores), len(twitch.requests(host="gql.twitch.tv"))
    assert catalog(stores) == []
    assert (lake_files(stores), len(twitch.requests(host="gql.twitch.tv"))) == (files, lookups)


def test_a_failed_chapter_lookup_is_unknown_visible_and_retried(stores, twitch):
    channel = twitch.add_channel("streamer")
    vod = twitch.add_vod(channel, duration=600)
    vod.chapters_fail = True
    vet(stores, channel)
    assert catalog(stores) == []
    assert vods.segments(stores.control, [vod.id])[vod.id].presence == "unknown"
    assert listed(stores)["streamer"]["unknown_vods"] == 1
    assert open_incidents(stores) == ["lookups_failing:chapters"]
    vod.chapters_fail = False
    assert catalog(stores) == [f"{vod.id}_000000_000600"]
    assert listed(stores)["streamer"]["unknown_vods"] == 0
    assert open_incidents(stores) == []


def test_a_length_that_reads_zero_is_taken_from_the_playlist(stores, twitch, vod_folder):
    twitch.quirks.finished_length_reads_zero = True
    channel = twitch.add_channel("streamer")
    vod = twitch.add_vod(channel, media=vod_folder)
    vet(stores, channel)
    assert catalog(stores) == [f"{vod.id}_000000_000060"]


def test_counts_are_uncapped_across_pages(stores, twitch):
    channel = twitch.add_channel("prolific")
    for _ in range(130):
        twitch.add_vod(channel, duration=60)
    vet(stores, channel)
    assert len(catalog(stores)) == listed(stores)["prolific"]["eligible_vods"] == 130


def test_one_channels_failure_stops_no_other_and_stays_due(stores, twitch):
    broken, sound = twitch.add_channel("broken"), twitch.add_channel("sound")
    twitch.add_vod(broken, duration=60)
    vod = twitch.add_vod(sound, duration=60)
    vet(stores, broken, sound)
    twitch.faults.add(host="api.twitch.tv", path=f"user_id={broken.id}", status=500)
    assert catalog(stores) == [f"{vod.id}_000000_000060"]
    assert "500" in row_of(stores, "streamers", login="broken")["refresh_error"]
    assert list(list_vods(stores).failures) == [broken.id]


def test_repeated_401_opens_an_incident_until_a_call_succeeds(stores, twitch):
    channel = twitch.add_channel("streamer")
    vet(stores, channel)
    twitch.faults.add(host="api.twitch.tv", status=401)
    with pytest.raises(CredentialsRefused):
        list_vods(stores, [channel.id])
    assert open_incidents(stores) == ["twitch_auth"]
    twitch.faults.clear()
    list_vods(stores, [channel.id])
    assert open_incidents(stores) == []


def test_a_dry_run_foretells_the_plan_and_stores_nothing(stores, twitch):
    channel = twitch.add_channel("streamer")
    vod = twitch.add_vod(channel, duration=4000, chapters=[(0, CHATTING), (900, BAZAAR)])
    vet(stores, channel)
    files = lake_files(stores)
    (estimate,) = estimate_streamers(stores, [channel.id], None, None)
    assert lake_files(stores) == files
    assert [f"{vod.id}_{start:06}_{end:06}" for start, end in estimate.to_scan] == catalog(stores)


def test_vetting_plans_the_rest_of_a_vod_that_was_added_in_part(stores, twitch, vod_folder):
    channel = twitch.add_channel("streamer")
    vod = twitch.add_vod(channel, media=vod_folder)
    assert [str(key) for key in add_video(stores, vod.url, end=20).new_chunks] == [f"{vod.id}_000000_000020"]
    assert catalog(stores) == []
    vet(stores, channel)
    assert catalog(stores) == [f"{vod.id}_000020_000060"]


@pytest.mark.parametrize(("kind", "expires"), [("archive", True), ("highlight", False)])
def test_an_added_broadcast_expires_even_without_credentials(stores, twitch, vod_folder, kind, expires):
    stores.home.values.update(TWITCH_CLIENT_ID="", TWITCH_CLIENT_SECRET="")
    vod = twitch.add_vod(twitch.add_channel("streamer"), media=vod_folder)
    vod.type = kind
    add_video(stores, vod.url)
    (standing,) = standings(stores, [vod.id])
    assert (standing.expires_at is not None) == expires


def test_half_an_emoji_in_a_title_stops_neither_a_listing_nor_an_ingest(stores, twitch, vod_folder):
    channel = twitch.add_channel("cut_short")
    listed_vod = twitch.add_vod(channel, duration=600, title="Ranked \U0001f525\ud83d")
    vet(stores, channel)
    assert len(catalog(stores)) == 1
    assert vods.read(stores.control, [listed_vod.id])[listed_vod.id].title == "Ranked \U0001f525\ufffd"
    added = twitch.add_vod(twitch.add_channel("other"), vod_folder, title="\ude00 runs")
    assert add_video(stores, added.url).vod.title == "\ufffd runs"


def test_the_rest_of_a_vod_that_was_added_in_part_goes_by_its_chapters(stores, twitch, vod_folder):
    channel = twitch.add_channel("mostly_chat")
    vod = twitch.add_vod(channel, vod_folder, chapters=[(0, CHATTING), (40, BAZAAR)])
    vet(stores, channel)
    assert catalog(stores) == [f"{vod.id}_000040_000060"]
    assert [str(key) for key in add_video(stores, vod.url, 0, 10).new_chunks] == [f"{vod.id}_000000_000010"]
    assert catalog(stores) == []


def test_one_broken_channel_or_vod_is_no_outage_but_a_silent_twitch_is(stores, twitch):
    broken, sound = twitch.add_channel("broken"), twitch.add_channel("sound")
    twitch.add_vod(sound, duration=600)
    odd = twitch.add_vod(sound, duration=600)
    vet(stores, broken, sound)
    twitch.faults.add(host="api.twitch.tv", path=f"user_id={broken.id}", status=400)
    twitch.faults.add(host="gql.twitch.tv", body_contains=odd.id, status=400)
    assert len(catalog(stores)) == 1
    listing, lookups = list_vods(stores), find_segments(stores)
    assert (list(listing.failures), listing.channels, lookups.unknown, lookups.outage) == ([broken.id], 1, 1, None)

    for host in ("api.twitch.tv", "gql.twitch.tv"):
        twitch.faults.add(host=host, status=503)
    assert list_vods(stores).channels == 0
    assert find_segments(stores).outage
