import threading
import time

import httpx
import pytest

from bazaarghost_dagster.apps.discord import commands, endpoint, searching
from bazaarghost_dagster.apps.site.app import create_app
from bazaarghost_dagster.cli.discord import register
from bazaarghost_dagster.cli.doctor_checks.discord import discord_findings
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.platforms.discord import Post
from bazaarghost_dagster.stores.control import followers
from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support.messaging import check_request, tell, with_board
from tests.support.ops import served
from tests.support.pipeline import eventually

IN_DM = {"user": {"id": "1"}}
IN_SERVER = {"guild_id": "9", "channel_id": "90", "member": {"user": {"id": "1"}, "permissions": "3072"}}
AS_MANAGER = IN_SERVER | {"member": {"user": {"id": "2"}, "permissions": "16"}}
ELSEWHERE = {"guild_id": "8", "channel_id": "80"}
VIEW, SEND, EMBED, SEND_IN_THREADS, ADMINISTRATOR = 1 << 10, 1 << 11, 1 << 14, 1 << 38, 1 << 3


class Bot:
    def __init__(self, url, discord):
        self.url, self._discord = f"{url}/discord", discord

    def post(self, **request):
        return httpx.post(self.url, **request, trust_env=False, verify=False)

    def ask(self, command, place=IN_DM, kind=2, **options):
        data = {
            "name": command,
            "options": [{"name": key, "type": 3, "value": value} for key, value in options.items()],
        }
        return self.interact(kind, data, place)

    def choose(self, matchup_id):
        return self.interact(3, {"custom_id": "post", "component_type": 3, "values": [matchup_id]}, IN_SERVER)

    def interact(self, kind, data, place):
        answer = self.post(**self._discord.signed({"type": kind, "data": data, **place})).raise_for_status().json()
        check_request("POST", "/interactions/1/token/callback", answer)
        return answer["data"]

    def say(self, command, place=IN_DM, **options):
        answer = self.ask(command, place, **options)
        assert answer["flags"] & 64, "only whoever asked sees it"
        return answer["content"]


@pytest.fixture
def bot(index, discord, monkeypatch):
    monkeypatch.setattr(endpoint, "PATIENCE_SECONDS", 60)
    index.home.values["BAZAARGHOST_SERVER_URL"] = "https://vm.example"
    with open_search_database(index.home, public=True) as search, served(create_app(index.home, search)) as url:
        yield Bot(url, discord)


def test_only_a_fresh_signature_is_believed(bot, discord):
    ping = discord.signed({"type": 1})
    assert bot.post(**ping).json() == {"type": 1}
    changed, unsigned = ping | {"content": ping["content"] + b" "}, {"content": ping["content"]}
    stale = discord.signed({"type": 1}, at=time.time() - 600)
    assert [bot.post(**each).status_code for each in (changed, unsigned, stale)] == [401] * 3
    assert bot.post(**discord.signed({"type": "x"})).status_code == 400


def test_search_forgives_and_suggests(bot, index):
    index.add(["Marrowind", "pixel_fox7"])
    index.publish()
    assert "Marrowind met Lantern. This name is a guess" in bot.say("search", name="marowind")
    assert "No sign of \\@\u200beveryone" in bot.say("search", name="@everyone")
    assert [each["value"] for each in bot.ask("search", kind=4, name="pix")["choices"]] == ["pixel_fox7"]
    assert [each["value"] for each in bot.ask("notify", kind=4, name="pix")["choices"]] == ["pix", "pixel_fox7"]


def test_a_result_can_be_posted_to_the_channel_unless_it_has_been_hidden(bot, index):
    [vod] = index.add([with_board(100 * place) for place in range(1, 12)])
    index.allow_repeats("Marrow")
    index.publish()
    assert bot.ask("search", name="marrow")["components"] == []
    found = bot.ask("search", IN_SERVER, name="marrow")
    assert found["content"].startswith("**The first 8 fights found for marrow**")
    assert " UTC. [Watch]" in found["content"]
    assert "Vanessa: Force Field" in found["content"]

    chosen = found["components"][0]["components"][0]["options"][1]["value"]
    posted = bot.choose(chosen)
    assert (chosen, posted["flags"], posted["allowed_mentions"]) == (f"{vod.id}-1000", 0, {"parse": [], "users": []})
    assert posted["content"].startswith("Shared by <@1>\n- Marrow beat Lantern on day 8. Played ")
    assert posted["embeds"][0]["url"] == f"https://vm.example/?matchup={chosen}"

    moderation.set_player_hidden(index.stores, "Marrow", True)
    index.publish()
    gone = bot.choose(chosen)
    assert (gone["flags"] & 64, "Marrow" in gone["content"]) == (64, False)


def test_a_renamed_player_finds_and_follows_their_names_together(bot, index, discord):
    index.add(["Veteran", "Rookie", "Veterans"])
    index.publish()
    found = bot.say("search", name="veteran, Rookie,")
    assert [line.split()[1] for line in found.splitlines()[1:]] == ["Rookie", "Veteran", "Veterans"]
    assert "?player=veteran%2CRookie" in found
    assert bot.ask("search", kind=4, name="Veteran,roo")["choices"][0]["value"] == "Veteran, Rookie"

    bot.say("notify", name="Veteran")
    assert "of Veteran, Rookie by DM" in bot.say("notify", name="Veteran, Rookie")
    index.add(["Veteran", "Rookie"])
    tell(index)
    assert discord.messages_to("1")[-1].startswith("**2 new ghost fights**")
    assert "A name is" in bot.say("notify", name="Other, two words")
    assert "at most 5" in bot.say("notify", name="n1,n2,n3,n4,n5,n6")
    assert "no longer" in bot.say("notify", name="veteran,rookie")
    assert "nobody" in bot.say("list")


def test_a_name_goes_to_several_servers_and_each_stops_alone(bot, index, discord):
    for server in ({}, ELSEWHERE):
        bot.say("setchannel", AS_MANAGER | server)
        bot.say("notify", IN_SERVER | server, name="Marrow", where="server")
    bot.say("notify", name="Marrow", where="dm")
    assert bot.say("list", IN_SERVER).endswith("`Marrow` (DM, here, 1 other server)")
    index.add(["Marrow"])
    assert tell(index).sent == 3
    assert bot.say("notify", IN_SERVER, name="Marrow", where="both").endswith("`Marrow` (1 other server)")
    index.add(["Marrow"])
    assert (tell(index).sent, len(discord.messages_to("80"))) == (1, 2)
    bot.say("notify", name="Marrow")
    assert scalar(index.control, "select count(*) from control.followers") == 0


def test_a_dm_is_proved_before_it_is_promised(bot, index, discord):
    discord.refusals["1"] = 50007
    assert "allow Direct Messages" in bot.say("notify", name="Marrow")
    index.twitch.faults.add(host="discord.com", status=503, count=1)
    assert "Try again" in bot.say("notify", name="Marrow")
    assert scalar(index.control, "select count(*) from control.followers") == 0
    assert "refuses this bot's DMs" in bot.say("notify", IN_SERVER, name="Marrow", where="both")
    assert bot.say("list", IN_SERVER).endswith("`Marrow` (here)")

    discord.refusals.clear()
    assert "by DM" in bot.say("notify", name="Marrow", where="dm")
    assert "New fights of Marrow will arrive here" in discord.messages_to("1")[0]


def test_a_follow_outlasts_refusals_and_its_owner_is_told(bot, index, discord):
    bot.say("setchannel", AS_MANAGER)
    bot.say("notify", IN_SERVER, name="Marrow", where="both")
    discord.refusals.update({"1": 50278, "90": 160005})
    index.add(["Marrow"])
    assert (tell(index).dropped, tell(index).dropped) == (2, 0)
    dms, server, _, name = bot.say("list", IN_SERVER).splitlines()
    assert dms.startswith("Discord has refused your DMs since")
    assert (server.startswith("This server refuses"), name) == (True, "- `Marrow` (DM, here)")

    discord.refusals.clear()
    bot.say("setchannel", AS_MANAGER)
    index.add(["Marrow"])
    assert tell(index).sent == 2
    assert bot.say("list", IN_SERVER).startswith("**You follow**")


def test_a_channel_is_taken_only_if_the_bot_can_post_there(bot, index, discord):
    def set_channel(permissions, here, options):
        followers.set_server_channel(index.control, "9", "old")
        place = AS_MANAGER | {"app_permissions": str(permissions), "channel": {"id": "90", **here}}
        return bot.say("setchannel", place, **options), followers.server_channel(index.control, "9")

    discord.refusals.update({"90": 50001, "92": 50013})
    for permissions, here, options, words, taken in [
        (VIEW, {"type": 0}, {}, "**Send Messages**", "old"),
        (VIEW | SEND, {"type": 0}, {}, "**Embed Links**", "90"),
        (VIEW | SEND, {"type": 11}, {}, "**Send Messages in Threads**", "old"),
        (VIEW | SEND_IN_THREADS | EMBED, {"type": 11}, {}, "go to <#90>", "90"),
        (ADMINISTRATOR, {"type": 11, "thread_metadata": {"locked": True}}, {}, "locked", "old"),
        (VIEW | SEND_IN_THREADS, {"type": 12}, {}, "add it to the thread", "old"),
        (0, {"type": 0}, {"channel": "91"}, "go to <#91>", "91"),
        (VIEW | SEND, {"type": 0}, {"channel": "92"}, "cannot post in <#92>", "old"),
    ]:
        answer, channel_id = set_channel(permissions, here, options)
        assert (words in answer, channel_id) == (True, taken), answer


def test_following_listing_and_forgetting(bot, index):
    assert "by DM" in bot.say("notify", name="Marrow")
    assert "in the server" in bot.say("notify", name="Tavern", where="server")
    assert "/setchannel" in bot.say("notify", IN_SERVER, name="Tavern", where="both")
    assert bot.say("list", IN_SERVER).splitlines()[2:] == ["- `Marrow` (DM)", "- `Tavern` (DM, here)"]
    assert "no longer" in bot.say("notify", name="MARROW")
    assert "A name is" in bot.say("notify", name="two words")
    assert "25 names at most" in [bot.say("notify", name=f"name{number}") for number in range(25)][-1]
    bot.say("forget")
    assert scalar(index.control, "select count(*) from control.followers") == 0
    assert "/forget" in bot.say("help")


def test_only_a_manager_sets_the_channel(bot, index):
    for place in (IN_DM, IN_SERVER):
        assert "Only those" in bot.say("setchannel", place)
    assert "<#90>" in bot.say("setchannel", AS_MANAGER)
    assert "Only those" in bot.say("clearchannel", IN_SERVER)
    bot.say("clearchannel", AS_MANAGER)
    assert scalar(index.control, "select count(*) from control.server_channels") == 0


def test_a_slow_answer_is_promised_and_follows(bot, discord, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(endpoint, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setitem(commands.ABOUT_FOLLOWERS, "list", lambda *_: release.wait() and "At last")
    assert bot.ask("list") == {"flags": 64}
    release.set()
    assert eventually(lambda: discord.calls, "the answer", 20)[0].body["content"] == "At last"


def test_a_slow_post_is_promised_to_the_whole_channel(bot, discord, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(endpoint, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(searching, "post_fight", lambda *_: release.wait() and Post("A fight", [{"title": "Picture"}]))
    assert bot.choose("1-100") == {"flags": 0}
    release.set()
    assert eventually(lambda: discord.calls, "the answer", 20)[0].body["embeds"] == [{"title": "Picture"}]


def test_the_doctor_follows_the_set_up(bot, index, discord):
    def states():
        return [finding.status for finding in discord_findings(index.home)]

    assert states() == ["ok", "failed", "failed"]
    assert "/search, /notify" in index.run(register)
    discord.endpoint_url = bot.url
    assert states() == ["ok"] * 3
    index.home.values["DISCORD_PUBLIC_KEY"] = "0" * 64
    assert states() == ["failed", "skipped", "skipped"]


def test_one_message_that_automod_blocks_goes_by_dm_and_the_channel_goes_on(bot, index, discord):
    bot.say("setchannel", AS_MANAGER)
    bot.say("notify", IN_SERVER, name="Marrow, Kai", where="server")
    discord.refusals["90"] = 200000
    index.add(["Marrow"])
    tell(index)
    del discord.refusals["90"]
    index.add(["Kai"])
    tell(index)
    assert "Kai met" in discord.messages_to("90")[-1]
    assert "Marrow met" in discord.messages_to("1")[-1]
