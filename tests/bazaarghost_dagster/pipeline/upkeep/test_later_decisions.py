import pytest

from bazaarghost_dagster.apps.discord import commands
from bazaarghost_dagster.apps.discord.interactions import Interaction
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import Streamer
from bazaarghost_dagster.cli.backup import restore as restore_command
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.pipeline.publishing import moderation, wrong_readings
from bazaarghost_dagster.pipeline.publishing.site_facts import push_keys
from bazaarghost_dagster.pipeline.publishing.visitors import _set_push_follows
from bazaarghost_dagster.pipeline.upkeep.backup import back_up
from bazaarghost_dagster.pipeline.upkeep.restore import restore
from bazaarghost_dagster.stores.control import decisions, followers, reports, steering, streamers, vods
from bazaarghost_dagster.stores.control.database import column, scalar

LEAVER, RETURNER, STAYER = "700000000000000001", "700000000000000002", "700000000000000003"
BROWSER = "https://fcm.googleapis.com/fcm/send/x"
THEN = "2026-12-30 12:00Z"


def tell_bot(index, user, command, name=None):
    data = {"name": command, "options": [{"name": "name", "type": 3, "value": name}] if name else []}
    asked = Interaction.model_validate({"type": 2, "data": data, "user": {"id": user}})
    index.home.values.update(index.twitch.messaging_environment())
    commands.ABOUT_FOLLOWERS[command](asked, index.stores)


def set_in_browser(index, *names):
    request = {"address": BROWSER, "keys": {"auth": "a"}, "names": names, "since": {}}
    _set_push_follows(index.stores, request, scalar(index.control, "select to_json(now())"))


def follows(index):
    query = "select concat(address, ' ', name) from control.followers left join control.follows using (follower_id)"
    return sorted(column(index.control, query))


def decided(index):
    queries = [
        "select streamer_id, vetted_at, profile, profile_digest, priority, max_age_days from control.streamers",
        "select * from control.corrections",
        "select * from control.hidden_players",
        "select * from control.server_channels",
        "select subject, note, state from control.reports",
        "select key, value from control.facts where key in ('backlog_paused', 'default_max_age_days')",
    ]
    rows = [sorted(map(repr, index.control.execute(query))) for query in queries]
    return [*rows, follows(index), [each.subject for each in reports.oldest(index.control, reports.REQUESTS, 9)]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "backup.zip"


def test_a_restore_keeps_every_later_decision_and_says_so(index, path):
    control, stores = index.control, index.stores
    [vod] = index.add(["Marr0w", "Removed", "Back", "Undone", "Shy"])
    moderation.set_removed(stores, f"{vod.id}-300", True)
    moderation.correct_name(stores, f"{vod.id}-400", "Wrong")
    moderation.set_player_hidden(stores, "Shy", True)
    streamers.set_profile(control, index.channel.id, {"scale": 0.5})
    followers.set_server_channel(control, "8", "80")
    for user, name in [(LEAVER, "Marrow"), (STAYER, "Marrow"), (STAYER, "Quill")]:
        tell_bot(index, user, "notify", name)
    reports.add(control, "wrong_name", THEN, f"{vod.id}-100", "Marrow")
    reports.add(control, "add_channel", THEN, subject="decided", note=None)
    back_up(stores, path)

    wrong_readings.accept_report(stores, 1)
    moderation.set_removed(stores, f"{vod.id}-200", True)
    moderation.set_removed(stores, f"{vod.id}-300", False)
    moderation.undo_corrections(stores, f"{vod.id}-400")
    moderation.set_player_hidden(stores, "Shy", False)
    [later] = index.add(["Gone"])
    vods.mark_added(control, later.id, None, whole=True)
    moderation.set_removed(stores, f"{later.id}-100", True)
    streamers.unvet(control, index.channel.id)
    streamers.set_profile(control, index.channel.id, {})
    store_streamers(stores, [Streamer("5", "newcomer", "Newcomer")])
    streamers.vet(control, "5")
    streamers.set_profile(control, "5", {"scale": 0.7})
    steering.steer(control, "5", steering.Steering(3, 10, None))
    steering.set_paused(control, True)
    followers.set_server_channel(control, "8", None)
    followers.set_server_channel(control, "9", "90")
    followers.forget(control, "discord", LEAVER)  # as an earlier release did, with no record in the home
    tell_bot(index, STAYER, "notify", "Quill")
    set_in_browser(index, "Vesper")
    reports.delete_requests(control, "add_channel")
    reports.add(control, "remove_name", THEN, subject="Waiting", note=None)
    before, keys = decided(index), push_keys(control)

    _, kept, lost, _ = index.run(restore_command, path, "--overwrite").splitlines()
    assert lost == f"Not in the backup, so `bazaarghost ingest` it again: https://www.twitch.tv/videos/{later.id}"
    assert kept == (
        "Kept the later changes to: vetted streamers (2), profiles (2), streamers' priorities and limits (1), "
        "hidden players (1), corrections and removals (5), followed names (3), server channels (2), "
        "visitors' reports (1), visitors' requests (2), backlog settings (1)."
    )
    assert (decided(index), push_keys(control)) == (before, keys)
    assert index.published_names() == ["Back", "Marrow", "Shy", "Undone"]
    assert streamers.read(stores.control, ["5"])["5"].login == "newcomer"

    restore(index.home, path, lambda: None, overwrite=True)
    assert decided(index) == before


def test_hidden_videos_public_addresses_and_a_hides_width_are_kept(index, path):
    shown, hidden = index.add(["Bill", "Bili"], ["Tavern"])
    moderation.set_video_hidden(index.stores, shown.id, True)
    back_up(index.stores, path)
    [later] = index.add(["Later"])
    moderation.hide_player(index.stores, "Bill")
    for vod in (shown, hidden, later):
        moderation.set_video_hidden(index.stores, vod.id, vod is not shown)
        moderation.set_public_address(index.stores, vod.id, f"https://cdn.example/{vod.id}.m3u8")
    index.run(restore_command, path, "--overwrite")
    assert index.published_names() == ["Bili"]
    assert sorted(decisions.hidden_videos(index.control)) == [hidden.id, later.id]
    assert sorted(decisions.public_addresses(index.control)) == [shown.id, hidden.id]


def test_the_backups_own_state_spares_only_the_hidden_and_the_forgotten(index, path):
    [vod] = index.add(["Marr0w", "Shy"])
    tell_bot(index, LEAVER, "notify", "Marrow")
    back_up(index.stores, path)
    moderation.correct_name(index.stores, f"{vod.id}-100", "Marrow")
    moderation.set_player_hidden(index.stores, "Shy", True)
    streamers.unvet(index.control, index.channel.id)
    tell_bot(index, LEAVER, "forget")
    tell_bot(index, STAYER, "notify", "Marrow")

    said = index.run(restore_command, path, "--overwrite", "--as-backed-up")
    assert "Kept the later changes to: hidden players (1), followed names (1).\n" in said
    assert (index.published_names(), follows(index)) == (["Marr0w"], [])
    assert streamers.vetted_ids(index.control) == [index.channel.id]


def test_forgetting_outlives_a_lost_database_and_names_nobody(index, other, path):
    index.add(["Marrow"])
    for user, name in [(LEAVER, "Marrow"), (RETURNER, "Marrow"), (STAYER, "Marrow"), (STAYER, "Quill")]:
        tell_bot(index, user, "notify", name)
    set_in_browser(index, "Marrow")
    tell_bot(index, RETURNER, "forget")
    tell_bot(index, RETURNER, "notify", "Marrow")
    back_up(index.stores, path)
    with (record := index.home.path / "forgotten.txt").open("ab") as file:
        file.write(b"\n\xffcut 2027-01")
    tell_bot(index, LEAVER, "forget")
    tell_bot(index, STAYER, "notify", "quill")
    set_in_browser(index)
    assert not any(word.encode() in record.read_bytes().lower() for word in (LEAVER, BROWSER, "quill"))

    restore(Home(index.home.path, other.home.values), path, lambda: None, overwrite=True)
    assert follows(other) == [f"{RETURNER} Marrow", f"{STAYER} Marrow"]


def test_a_database_filled_from_an_earlier_backup_does_not_undo_a_later_one(index, other, path):
    [vod] = index.add(["Marr0w", "Vesp"])
    moderation.correct_name(index.stores, f"{vod.id}-100", "Early")
    tell_bot(index, LEAVER, "notify", "Marrow")
    followers.set_server_channel(index.control, "8", "80")
    back_up(index.stores, earlier := path.with_name("earlier.zip"))
    moderation.correct_name(index.stores, f"{vod.id}-100", "Marrow")
    streamers.unvet(index.control, index.channel.id)
    tell_bot(index, LEAVER, "forget")
    tell_bot(index, STAYER, "notify", "Marrow")
    back_up(index.stores, path)

    restore(other.home, earlier, lambda: None)
    decisions.decide(other.control, vod.id, 200, "name", "Vesper")
    followers.set_server_channel(other.control, "8", None)
    for each in (path, earlier):
        restore(other.home, each, lambda: None, overwrite=True)
        assert sorted(each.name for each in decisions.corrections(other.control)) == ["Marrow", "Vesper"]
        assert (follows(other), streamers.vetted_ids(other.control)) == ([f"{STAYER} Marrow"], [])
        assert followers.server_channel(other.control, "8") is None
