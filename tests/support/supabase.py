"""The search database by both routes: directly, and through supabase-py and `@supabase/lite`."""

import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import playwright
import pytest

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import free_port
from bazaarghost_dagster.stores.postgres.connection import connect
from bazaarghost_dagster.stores.search.schema import create_api_roles, migrate_search

NODE_MODULES = Path(__file__).parents[1] / "node" / "node_modules"
# Lite needs Node 20.19, which is newer than some systems' own. Playwright brings one.
NODE = Path(playwright.__file__).parent / "driver" / "node"
PUBLISHABLE_KEY = "sb_publishable_for_tests_only"
SECRET_KEY = "sb_secret_for_tests_only"
OLD_DEFAULT_GRANTS = """
    grant usage on schema public to anon, authenticated, service_role;
    alter default privileges in schema public grant all on tables to anon, authenticated, service_role;
    alter default privileges in schema public grant all on functions to anon, authenticated, service_role;
    alter default privileges in schema public grant all on sequences to anon, authenticated, service_role;
"""
NEW_DEFAULT_GRANTS = "alter default privileges revoke execute on functions from public"
_CONFIG = """
[api]
port = {port}
max_rows = 1000

[db]
driver = "postgres"
url = "{url}"

[auth]
jwt_secret = "a-secret-for-tests-only-and-long-enough"
publishable_key = "{publishable}"
secret_key = "{secret}"
"""


def node_file(relative):
    """Skips where the packages are missing, except in CI."""
    path = NODE_MODULES / relative
    if not path.is_file():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs `npm ci --prefix tests/node`")
    return path


def migrated(url, default_grants=NEW_DEFAULT_GRANTS):
    with connect(url) as connection:
        create_api_roles(connection)
        connection.execute(default_grants)
        migrate_search(connection)
    return url


@contextmanager
def supabase_lite(database_url, folder):
    """Serve Supabase's API over a database, and yield the settings that point a home at it."""
    program = node_file("@supabase/lite/dist/cli/index.js")
    port = free_port()
    (folder / "supabase").mkdir(parents=True)
    config = _CONFIG.format(port=port, url=database_url, publishable=PUBLISHABLE_KEY, secret=SECRET_KEY)
    (folder / "supabase" / "config.toml").write_text(config)
    url = f"http://127.0.0.1:{port}"
    log = folder / "lite.log"
    with log.open("w") as output:
        command = [NODE, program, "--no-telemetry", "start", "--no-admin"]
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 90
        while not _answers(url):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield {
            "SUPABASE_URL": url,
            "SUPABASE_SERVICE_ROLE_KEY": SECRET_KEY,
            "SUPABASE_PUBLISHABLE_KEY": PUBLISHABLE_KEY,
            "SUPABASE_DB_URL": database_url,
        }
    finally:
        process.kill()
        process.wait()


def _answers(url):
    try:
        httpx.get(f"{url}/rest/v1/", verify=False)
    except httpx.TransportError:
        return False
    return True


@contextmanager
def search_home(route, database_url, folder):
    """A home whose search database is `database_url`, reached by the route "direct" or "supabase"."""
    values = {"BAZAARGHOST_DATABASE_URL": database_url}
    if route == "direct":
        yield Home(folder / "home", values)
    else:
        with supabase_lite(database_url, folder / "lite") as settings:
            yield Home(folder / "home", values | settings)


def empty_search_database(connection):
    connection.execute("truncate search.crops")  # Deleted ones would still count in its size.
    published = ("matchups", "vods", "names", "streamers", "vetted", "records", "symbols", "browsers")
    for table in (*published, "reports", "report_rates", "visitor_rates"):
        connection.execute(f"delete from search.{table}")
    connection.execute("update search.totals set names = 0, vetted_digest = null, browsers_listed_at = null")


def matchup(name, slot=0, **fields):
    return {"slot": slot, "time": slot, "name": name, "state": "complete", "rank": "gold", "confidence": 0.97} | fields


def fight(name, slot, day, wins, winner, **fields):
    return matchup(name, slot, day=day, wins=wins, winner=winner, decided=winner and slot + 30) | fields


def board(*cards):
    """Each card is (slot, size, name). Its id is its name in small letters, with hyphens; None is an unknown card."""
    return [
        {"slot": slot, "size": size, "id": name and name.lower().replace(" ", "-"), "name": name}
        for slot, size, name in cards
    ]


def streamer(id="70", login="lantern", **fields):
    return {"id": id, "login": login, "display_name": login.capitalize(), "avatar_url": None} | fields


def vod(id, *matchups, **fields):
    """A video for `publish_vods`. A matchup may be just a name, which gets the slot and time 0, 100, 200..."""
    return {
        "id": id,
        "platform": "twitch",
        "url": f"https://www.twitch.tv/videos/{id}",
        "title": "Ranked runs",
        "started_at": "2026-03-01T12:00:00Z",
        "duration": 7200,
        "expires_at": None,
        "checked_at": None,
        "confirmed": True,
        "live": False,
        "digest": f"digest-{id}",
        "streamer": streamer(),
        "matchups": [each if isinstance(each, dict) else matchup(each, at * 100) for at, each in enumerate(matchups)],
    } | fields


def publish(database, *vods, remove=()):
    return database.rpc("publish_vods", {"batch": {"vods": list(vods), "remove": list(remove)}})
