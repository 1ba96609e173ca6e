"""deploy/install.sh, with the real Docker Engine, Compose, Caddy, rclone and an S3 server."""

import re
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from bazaarghost_dagster.stores.postgres.connection import connect
from tests.support.cards import item, write_catalogue
from tests.support.ops import WEBHOOK_TOKEN, channel  # noqa: F401
from tests.support.pipeline import eventually
from tests.support.supabase import SECRET_KEY, migrated, supabase_lite
from tests.support.twitch import SCENES
from tests.support.vm import CLONE, DOMAIN, S3_KEY, S3_SECRET, World

pytestmark = [pytest.mark.container, pytest.mark.timeout(3600)]

PACKAGES = "curl docker.io docker-cli docker-buildx docker-compose iptables"
KEPT, HIDDEN = (scene.name for scene in SCENES)


@pytest.fixture
def world(engine):
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        yield World(engine, Path(folder), stack)


@pytest.fixture
def answers(world, twitch):
    """What an unattended installation needs."""
    credentials = {key: value for key, value in twitch.environment().items() if "_CLIENT_" in key}
    return credentials | {"BAZAARGHOST_DOMAIN": DOMAIN, "TWITCH_BASE_URL": world.reach(twitch.base_url)}


def finds(vm, name):
    return name in [row["name"] for row in vm.call("search_matchups", {"query": name})[1]]


def failed_checks(printed):
    """The double calls back only on loopback, so it cannot confirm a vetted streamer's subscriptions."""
    assert "The site:" in printed
    return set(re.findall(r"FAILED\S* +\S*?([A-Z][\w ]+)", printed)) - {"EventSub subscriptions"}


def get_docker(vm, answers):
    """With no network, the first run gets as far as the build."""
    assert "The image was not built" in vm.install(status=1, **answers)
    vm.receive_images()


def use_own_files(vm, world):
    write_catalogue(world.folder / "cards", [item("Oar", "Small", "Sailor")])
    vm.run("chmod 700 .; umask 077; echo steady >'my list.txt'; cp -r /shared/cards /tmp/cards")
    vm.run("bazaarghost streamers vet 'my list.txt' && bazaarghost cards update /tmp/cards")
    eventually(lambda: finds(vm, KEPT), "the vetted streamer's fights")
    vm.run("bazaarghost sql 'select * from matchups' --parquet fights.parquet && bazaarghost backup /tmp")
    assert vm.run("stat -c %U fights.parquet /tmp/bazaarghost-*.zip").split() == ["operator", "operator"]
    assert "system folder" in vm.run("bazaarghost backup /etc", status=2)


def share_no_allowance(vm):
    def request(visitor, number):
        return vm.call("send_request", {"kind": "add_channel", "subject": f"channel{number}"}, visitor=visitor)[0]

    assert 429 in (request("2001:db8:1::1", number) for number in range(60))
    assert request("2001:db8:2::1", 60) < 300


def test_an_empty_vm_becomes_a_site_and_a_new_one_takes_over_when_it_is_lost(world, twitch, vod, channel, answers):  # noqa: F811
    endpoint, webhook = world.start_s3("ghosts"), world.reach(channel.url)
    secret = answers["TWITCH_CLIENT_SECRET"]
    world.publish_this_checkout()
    with world.vm() as lost:
        assert "TWITCH_CLIENT_ID" in lost.install(status=1, BAZAARGHOST_DOMAIN=DOMAIN)
        get_docker(lost, answers)
        lost.run(f"rm {CLONE}/deploy/.env")
        typed = [("Domain", "not a domain"), ("Domain", "unknown.local"), ("Domain", f"https://{DOMAIN}/")]
        typed += [("Client ID", answers["TWITCH_CLIENT_ID"]), ("Client secret", "a-wrong-secret")]
        typed += [("Client ID", ""), ("Client secret", secret), ("email address", "ghost@example.com")]
        screen = lost.install_at_a_terminal(typed, TWITCH_BASE_URL=answers["TWITCH_BASE_URL"])
        for said in ("has no address", "answers as Twitch requires", "No backup leaves", "No alert can", "The site:"):
            assert said in screen
        assert "FAILED" not in screen

        use_own_files(lost, world)
        share_no_allowance(lost)

        store = [("Endpoint", endpoint), ("Region", ""), ("key id", S3_KEY), ("Secret access", "a-wrong-secret")]
        again = [("Endpoint", ""), ("Region", ""), ("key id", ""), ("Secret access", S3_SECRET), ("Bucket", "")]
        typed = [("Type any", "backups alerts"), *store, ("Bucket", "ghosts/daily"), *again, ("Webhook URL", webhook)]
        screen = lost.install_at_a_terminal(typed)
        assert "SignatureDoesNotMatch" in screen
        assert "Copied to offsite:ghosts/daily" in screen
        assert failed_checks(screen) == set()
        assert "Test" in channel.headlines

        lost.run(f"bazaarghost hide player {HIDDEN} --yes && bazaarghost backup --daily")
        lost.run(f"cd {CLONE}/deploy; sudo docker compose logs; sudo docker compose exec pipeline sh -c 'cat logs/*'")

    twitch.faults.add(host="cdn.example", path="480p", status=403)  # so no name can have been read again
    with world.vm() as successor:
        get_docker(successor, answers)
        printed = successor.install("restore", status=None, **answers, **s3_settings(endpoint))
        assert "Restored 1 VOD" in printed
        assert failed_checks(printed) == set()
        assert (finds(successor, KEPT), finds(successor, HIDDEN)) == (True, False)
        assert "cards" in successor.run("bazaarghost cards list")
        successor.run(f"cd {CLONE}/deploy; sudo docker compose exec pipeline grep -q Oar cards/cards.json")

    seen = lost.transcript + successor.transcript + (world.folder / "command-lines").read_text()
    assert "docker compose" in (world.folder / "command-lines").read_text()
    assert [each for each in (secret, S3_SECRET, WEBHOOK_TOKEN) if each in seen] == []


def s3_settings(endpoint):
    store = {
        "TYPE": "s3",
        "PROVIDER": "Other",
        "ENDPOINT": endpoint,
        "ACCESS_KEY_ID": S3_KEY,
        "SECRET_ACCESS_KEY": S3_SECRET,
    }
    return {f"RCLONE_CONFIG_OFFSITE_{key}": value for key, value in store.items()} | {
        "BAZAARGHOST_BACKUP_REMOTE": "offsite:ghosts/daily"
    }


def test_an_installation_made_by_the_last_releases_manual_is_upgraded_and_added_to(
    world, twitch, vod, answers, new_database, tmp_path
):
    database, discord = migrated(new_database()), twitch.discord.environment(answers["TWITCH_BASE_URL"])
    twitch.discord.endpoint_url = f"https://{DOMAIN}/discord"
    world.publish_last_release()
    with supabase_lite(database, tmp_path / "lite") as supabase, ExitStack() as stack:
        supabase |= {key: world.reach(supabase[key]) for key in ("SUPABASE_URL", "SUPABASE_DB_URL")}
        vm = stack.enter_context(world.vm())
        vm.run(f"sudo apt-get install -qq --no-install-recommends {PACKAGES} >/dev/null")
        vm.run("sudo service docker start; until sudo docker info >/dev/null 2>&1; do sleep 1; done")
        vm.receive_images()
        by_hand = f"cd {CLONE}/deploy; ./configure.sh {DOMAIN}; env | grep ^TWITCH_ >>.env; echo '# Mine.' >>.env"
        vm.run(f"{by_hand}; sudo docker compose --progress quiet up -d --build --wait", **answers)
        vm.run(f"cd {CLONE}/deploy; sudo docker compose exec pipeline bazaarghost ingest {vod.url}")
        settings, fights = vm.run(f"cksum <{CLONE}/deploy/.env"), vm.call("search_matchups", {"query": KEPT})[1]

        world.publish_this_checkout()
        vm.run(f"git -C {CLONE} pull")
        assert "before-upgrade.zip" in vm.install()
        assert [row["id"] for row in vm.call("search_matchups", {"query": KEPT})[1]] == [fights[0]["id"]]
        assert vm.run(f"cksum <{CLONE}/deploy/.env") == settings
        assert "is whole: 1 VOD" in vm.run("bazaarghost restore /backups/before-upgrade.zip --check")

        world.publish_this_checkout(mark="2")
        printed = vm.install("upgrade", **discord)
        assert "Upgrading" in printed
        assert "ok       Discord commands" in printed
        assert vm.run(f"cd {CLONE}/deploy; sudo docker compose exec pipeline cat /tmp/release") == "2\n"

        way_back = f"cd {CLONE}/deploy; sudo docker compose exec pipeline cksum /backups/before-upgrade.zip"
        way_back += "; sudo docker image ls --quiet localhost/bazaarghost-pipeline:previous"
        kept = vm.run(way_back)
        world.publish_this_checkout(mark="3")  # With no network, this stands in for the newer yt-dlp.
        vm.run(f"git -C {CLONE} pull")
        vm.install("yt-dlp")
        assert vm.run(f"cd {CLONE}/deploy; sudo docker compose exec pipeline cat /tmp/release") == "3\n"
        assert vm.run(way_back) == kept

        assert "not saved" in vm.install(status=1, **supabase | {"SUPABASE_SERVICE_ROLE_KEY": "sb_secret_wrong"})
        assert "Upgrading" not in vm.install(**supabase)
        with connect(database) as moved:
            assert moved.execute("select count(*) from search.matchups").fetchone()["count"] == len(SCENES)
        assert finds(vm, KEPT)
    seen = vm.transcript + (world.folder / "command-lines").read_text()
    assert [each for each in (SECRET_KEY, discord["DISCORD_BOT_TOKEN"]) if each in seen] == []
