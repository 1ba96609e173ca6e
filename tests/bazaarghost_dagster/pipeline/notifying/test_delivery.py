"""From a scan to a message at the doubles of Discord and a push service."""

import json
import re
from dataclasses import replace
from datetime import UTC, timedelta

import pytest

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.cli.publish import notify as notify_command
from bazaarghost_dagster.pipeline.notifying.delivery import is_due, notify
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.upkeep.backup import back_up
from bazaarghost_dagster.pipeline.upkeep.restore import restore
from bazaarghost_dagster.platforms.discord import Discord, Post
from bazaarghost_dagster.platforms.messaging import NotDelivered, Unreachable
from bazaarghost_dagster.platforms.settings import DiscordSettings
from bazaarghost_dagster.stores.control import followers, outbox
from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support.indexing import seen
from tests.support.messaging import follow, tell, with_board


def test_a_follower_hears_once_of_what_is_new_to_them(index, discord):
    index.add(["Marrow"])
    index.publish()
    follow(index, "1", "marrow")
    assert not is_due(index.stores)

    fight = replace(seen(100, "Marrow"), day=8, wins=5, winner="ghost", decided=130)
    [vod] = index.add([fight, "Tavern"])
    index.publish()
    assert is_due(index.stores)
    assert index.run(notify_command) == "Sent 1 message, dropped 0 and postponed 0.\n"
    [message] = discord.messages_to("1")
    assert "Marrow beat Lantern on day 8. Played " in message
    assert f"/videos/{vod.id}?t=" in message

    index.scan(vod, replace(fight, time=101.5), "Other", "Tavern")
    index.erase_search()
    index.control.execute("delete from control.outbox")
    index.control.execute("delete from control.news")
    assert (tell(index, everything=True).sent, is_due(index.stores)) == (0, False)


@pytest.mark.parametrize("is_marked_recording", [False, True], ids=["backfilled", "end not yet noticed"])
def test_only_a_fight_from_the_running_stream_is_live_and_any_other_is_dated(index, discord, is_marked_recording):
    follow(index, "1", "Old")
    follow(index, "2", "New")
    [old] = index.add(["Old"], days_old=13)
    index.control.execute("update control.streamers set live_stream_id = '5'")
    index.control.execute("update control.vods set recording = %s", [is_marked_recording])
    tell(index)
    [new] = index.add(["New"], days_old=0)
    index.control.execute(
        "update control.vods set recording = true, recorded_seconds = 3600 where vod_id = %s", [new.id]
    )
    tell(index)
    began = scalar(index.control, "select started_at from control.vods where vod_id = %s", [old.id])
    played = (began + timedelta(seconds=100)).astimezone(UTC)
    assert f"Old met Lantern. Played {played.day} {played:%b %Y, %H:%M} UTC. [Watch]" in discord.messages_to("1")[0]
    assert "New met Lantern. They are live now. [Watch]" in discord.messages_to("2")[0]


def test_a_fight_that_search_has_lost_holds_back_no_other(index, discord):
    follow(index, "1", "Marrow")
    [lost] = index.add(["Marrow"])
    index.publish()
    index.erase_search()
    assert notify(index.stores).postponed == 1
    [later] = index.add(["Marrow"])
    assert tell(index).sent == 1

    [last] = index.add(["Marrow"])
    outbox.retry_now(index.control)
    assert tell(index).sent == 1
    outbox.retry_now(index.control)
    assert tell(index, everything=True).sent == 1
    assert [re.findall(r"/videos/(\d+)", each) for each in discord.messages_to("1")] == [
        [later.id],
        [last.id],
        [lost.id],
    ]


def test_a_message_that_keeps_failing_is_passed_by_later_ones(index, discord):
    follow(index, "1", "Marrow")
    index.add(["Marrow"])
    index.publish()
    index.twitch.faults.add(host="discord.com", status=400)
    for _ in range(3):
        outbox.retry_now(index.control)
        assert notify(index.stores).postponed == 1
    index.twitch.faults.clear()
    [later] = index.add(["Marrow"])
    assert tell(index).sent == 1
    assert f"/videos/{later.id}" in discord.messages_to("1")[0]
    assert column(index.control, "select failures from control.outbox where state = 'pending'") == [3]


def test_hiding_a_player_silences_neither_a_look_alike_nor_its_follower(index, discord):
    follow(index, "1", "Bili")
    [vod] = index.add(["Bill", "Bili", seen(300, "Bili", confidence=0.6)])
    index.publish()
    moderation.hide_player(index.stores, "Bill")
    notify(index.stores)
    [message] = discord.messages_to("1")
    assert re.findall(r"/videos/([^>]+)", message) == [f"{vod.id}?t=0h3m20s"]


def test_a_matchup_counts_as_it_does_for_the_feed_and_many_become_a_digest(index, discord):
    follow(index, "1", "Marrowind")
    covered = [
        seen(600, "Marrow", state="partial"),
        seen(700, "Ma", state="partial"),
        seen(800, "Marsh", state="partial"),
    ]
    doubtful = seen(900, "Marr0wind", confidence=0.89)
    [vod] = index.add(["MARROWIND", "Marr0wind", "Marrowinds", "Marowind", "Marrow", *covered, doubtful])
    index.allow_repeats("Marrowind")
    assert tell(index).sent == 1
    with open_search_database(index.home, public=True) as search:
        in_feed = {row["id"] for row in search.rpc("player_news", {"name": "Marrowind"})}
    assert set(column(index.control, "select vod_id || '-' || slot from control.outbox")) == in_feed
    assert in_feed == {f"{vod.id}-{slot}" for slot in (100, 600, 900)}
    [message] = discord.messages_to("1")
    assert (message.splitlines()[0], message.count("is a guess")) == ("**3 new ghost fights**", 2)


def test_a_clear_look_alike_is_news_only_once_it_is_corrected_to_the_name(index, discord):
    follow(index, "1", "Llam")
    [vod] = index.add(["Ilam", seen(200, "Ilam", confidence=0.5)])
    index.publish()
    moderation.correct_name(index.stores, f"{vod.id}-200", "IIam")
    assert tell(index).sent == 0
    moderation.correct_name(index.stores, f"{vod.id}-100", "Llam")
    tell(index)
    assert [re.findall(r"\?t=(\w+)", each) for each in discord.messages_to("1")] == [["0h1m40s"]]


def test_what_an_earlier_release_has_seen_is_no_news(index, discord):
    index.add(["Marrow", seen(200, "Marr", state="partial")])
    index.publish()
    index.control.execute("update control.seen_matchups set readings = '{100:rnarrovv, 200:rnarr+}'")
    follow(index, "1", "Marrow")
    assert tell(index, everything=True).queued == 0


def test_a_message_has_the_board_and_links_to_the_fights_page_with_its_picture(index, discord):
    index.home.values.update(BAZAARGHOST_SITE_URL="https://site.example", BAZAARGHOST_SERVER_URL="https://vm.example")
    follow(index, "1", "Marrow")
    follow(index, "2", "Old")
    follow(index, "2", "New")
    _, vod = index.add([with_board(20 * place, ("Old", "New")[place % 2]) for place in range(1, 30)], [with_board(100)])
    index.allow_repeats("Old", "New")
    tell(index)
    single, digest = sorted((each.body for each in discord.posted), key=lambda body: len(body["content"]))
    page = f"https://site.example/?matchup={vod.id}-100"
    assert single["content"].endswith(f"[Fight page](<{page}>)\n  Vanessa: Force Field, 1 unknown card")
    [picture] = single["embeds"]
    assert (picture["url"], single["flags"]) == (page, 0)
    assert picture["image"]["url"].startswith(f"https://vm.example/preview.png?matchup={vod.id}-100&")
    left = 29 - digest["content"].count("Force Field")
    assert digest["content"].endswith(f"[And {left} more](<https://site.example/?player=New%2COld>)")


def test_a_long_digest_fits_and_a_streamers_name_stays_text(index, discord):
    follow(index, "1", "a_b_c", guild="9")
    followers.set_server_channel(index.control, "9", "90")
    index.add([seen(20 * place, "a_b_c") for place in range(1, 60)])
    index.allow_repeats("a_b_c")
    index.control.execute("update control.streamers set display_name = '@everyone **[x](y)**'")
    assert tell(index, everything=True).sent == 2
    [message] = discord.messages_to("90")
    assert message.startswith("<@1> **59 new ghost fights**\n- a\\_b\\_c met")
    assert message.endswith(" more.")
    assert "@everyone" not in message
    assert {json.dumps(each.body["allowed_mentions"]["parse"]) for each in discord.posted} == {"[]"}


def test_a_correction_is_news_and_what_is_hidden_or_archived_is_not(index, discord):
    for user, name in enumerate(["Marrow", "Shy", "Expired"]):
        follow(index, str(user), name)
    kept, lost = index.add(["Narrow", "Shy"], ["Expired"])
    index.publish()
    moderation.set_player_hidden(index.stores, "Shy", True)
    moderation.correct_name(index.stores, f"{kept.id}-100", "Marrow")
    index.lose(lost)
    tell(index)
    assert [len(discord.messages_to(user)) for user in "012"] == [1, 0, 0]


def test_a_crash_after_sending_repeats_nothing(index, discord, monkeypatch):
    follow(index, "1", "Marrow")
    index.add(["Marrow"])
    with monkeypatch.context() as patch:
        patch.setattr(outbox, "close", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            tell(index)
    assert (notify(index.stores).sent, len(discord.messages_to("1"))) == (1, 1)


def test_followers_survive_a_restore_which_tells_them_nothing(index, other, discord, tmp_path):
    follow(index, "1", "Marrow")
    index.add(["Marrow"])
    back_up(index.stores, tmp_path / "backup.zip")
    other.home.values.update(index.twitch.messaging_environment())
    restore(other.home, tmp_path / "backup.zip", lambda: None, overwrite=True)
    assert (tell(other).sent, other.published_names()) == (0, ["Marrow"])
    assert [each.name for each in followers.follows_of(other.control, "discord", "1")] == ["Marrow"]


def test_an_outage_backs_off_alerts_and_ends_by_itself(index, discord):
    for user in range(8):
        follow(index, str(user), "Marrow")
    index.add(["Marrow"])
    fault = index.twitch.faults.add(host="discord.com", status=503)
    index.publish()
    with pytest.raises(TransientError, match="HTTP 503"):
        index.run(notify_command)
    assert (fault.hits, is_due(index.stores), index.incidents()) == (5, False, ["notifying_failed:discord"])
    assert index.published_names() == ["Marrow"]

    index.twitch.faults.clear()
    assert index.run(notify_command, "--retry").startswith("Sent 8 messages")
    assert index.incidents() == []


def test_a_rate_limit_is_waited_out(index, discord):
    for user in "123":
        follow(index, user, "Marrow")
    index.add(["Marrow"])
    limit = json.dumps({"message": "You are being rate limited.", "retry_after": 40.5, "global": True})
    fault = index.twitch.faults.add(host="discord.com", status=429, body=limit, count=2)
    assert (tell(index).postponed, fault.hits, index.incidents()) == (3, 1, [])
    assert 30 < scalar(index.control, "select extract(epoch from min(not_before) - now()) from control.outbox") < 41

    index.twitch.faults.clear()
    outbox.retry_now(index.control)
    assert notify(index.stores).sent == 3


def test_what_a_server_refuses_is_tried_once_and_goes_by_dm(index, discord):
    follow(index, "1", "Marrow", is_direct=False, guild="9")
    follow(index, "2", "Marrow", guild="9")
    followers.set_server_channel(index.control, "9", "90")
    index.add(["Marrow"])
    index.allow_repeats("Marrow")
    tell(index)
    fault = index.twitch.faults.add(path="/channels/90/", status=403, body='{"code": 160005}')
    for _ in range(2):
        index.add(["Marrow"])
        assert tell(index).postponed == 0
    assert (fault.hits, index.incidents()) == (1, [])
    assert [(each.count("[Watch]"), "/setchannel" in each) for each in discord.messages_to("1")] == [(1, True)] * 2
    assert [each.count("[Watch]") for each in discord.messages_to("2")] == [1, 1, 1]

    index.twitch.faults.clear()
    followers.set_server_channel(index.control, "9", "91")
    [vod] = index.add(["Marrow"])
    tell(index)
    assert (len(discord.messages_to("1")), sum(vod.id in each for each in discord.messages_to("91"))) == (2, 2)


@pytest.mark.parametrize(
    ("status", "body", "failure"),
    [
        (404, '{"code": 10003}', Unreachable),
        (400, '{"code": 50083}', Unreachable),
        (403, '{"code": 999999}', Unreachable),
        (403, '{"code": 40333}', NotDelivered),
        (400, '{"code": 50035}', NotDelivered),
        (403, "<html>Blocked</html>", NotDelivered),
    ],
    ids=["deleted", "archived", "a new refusal", "we are blocked", "our message is bad", "not Discord's answer"],
)
def test_a_refusal_is_final_unless_it_is_about_us(twitch, status, body, failure):
    twitch.faults.add(status=status, body=body)
    with Discord(DiscordSettings.read(twitch.messaging_environment())) as client, pytest.raises(failure):
        client.post("90", Post("Hello"))


def test_a_hide_counts_before_it_is_published_and_a_rebuild_loses_no_message(index, discord):
    follow(index, "1", "Shy")
    follow(index, "2", "Marrow")
    index.add(["Shy"], ["Marrow"])
    index.publish()
    moderation.set_player_hidden(index.stores, "Shy", True)
    index.control.execute("update control.follows set since = now() + interval '1 day' where name = 'Marrow'")
    assert notify(index.stores).dropped == 1

    index.control.execute("update control.follows set since = now() - interval '1 day'")
    index.erase_search()
    assert notify(index.stores).postponed == 1
    outbox.retry_now(index.control)
    tell(index, everything=True)
    assert [len(discord.messages_to(user)) for user in "12"] == [0, 1]
