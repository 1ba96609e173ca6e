import threading
import time

import httpx
import pytest

from bazaarghost_dagster.apps.discord import commands, endpoint
from bazaarghost_dagster.apps.site.app import create_app
from bazaarghost_dagster.cli.discord import register
from bazaarghost_dagster.cli.doctor_checks.discord import discord_findings
from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.search.database import open_search_database
from tests.support.messaging import check_request
from tests.support.ops import served
from tests.support.pipeline import eventually

IN_DM = {"user": {"id": "1"}}
IN_SERVER = {"guild_id": "9", "channel_id": "90", "member": {"user": {"id": "1"}, "permissions": "3072"}}
AS_MANAGER = IN_SERVER | {"member": {"user": {"id": "2"}, "permissions": "16"}}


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
        answer = self.post(**self._discord.signed({"type": kind, "data": data, **place})).raise_for_status().json()
        check_request("POST", "/interactions/1/token/callback", answer)
        return answer["data"]

    def say(self, command, place=IN_DM, **options):
        answer = self.ask(command, place, **options)
        assert answer["flags"] & 64, "only whoever asked sees it"
        return answer["content"]


@pytest.fixture
def bot(index, discord):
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


def test_following_listing_and_forgetting(bot, index):
    assert "by DM" in bot.say("notify", name="Marrow")
    assert "in the server" in bot.say("notify", name="Tavern", where="server")
    assert "/setchannel" in bot.say("notify", IN_SERVER, name="Tavern", where="both")
    assert bot.say("list", IN_SERVER).splitlines()[1:] == ["- `Marrow` (DM)", "- `Tavern` (DM, here)"]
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


def test_the_doctor_follows_the_set_up(bot, index, discord):
    def states():
        return [finding.status for finding in discord_findings(index.home)]

    assert states() == ["ok", "failed", "failed"]
    assert "/search, /notify" in index.run(register)
    discord.endpoint_url = bot.url
    assert states() == ["ok"] * 3
    index.home.values["DISCORD_PUBLIC_KEY"] = "0" * 64
    assert states() == ["failed", "skipped", "skipped"]
