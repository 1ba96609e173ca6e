import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bazaarghost_dagster.base.errors import BadInput, PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import free_port
from bazaarghost_dagster.stores.postgres.connection import connect, database_url
from bazaarghost_dagster.stores.search.database import open_search_database
from bazaarghost_dagster.stores.search.schema import create_api_roles
from tests.support.supabase import SECRET_KEY, matchup, migrated, publish, supabase_lite, vod


def call(home, name="site_totals", arguments=None):
    with open_search_database(home) as database:
        return database.rpc(name, arguments)


def hosted(tmp_path, url, key=SECRET_KEY):
    return Home(tmp_path, {"SUPABASE_URL": url, "SUPABASE_SERVICE_ROLE_KEY": key})


@pytest.fixture(scope="module")
def project(new_database, tmp_path_factory):
    with supabase_lite(migrated(new_database()), tmp_path_factory.mktemp("lite")) as settings:
        yield settings


@pytest.fixture
def gateway():
    """Answers every call with its `reply`: (status, content type, body)."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status, content_type, body = server.reply
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_both_routes_give_the_same_values(project, tmp_path):
    through_api = Home(tmp_path, project)
    directly = Home(tmp_path, {"BAZAARGHOST_DATABASE_URL": project["SUPABASE_DB_URL"]})
    with open_search_database(through_api) as database:
        publish(
            database, vod("1", matchup("Marrow", time=172800.25), title='🎃 "x" \\', expires_at="2026-05-01T01:00+02")
        )
        database.rpc("report_stale_video", {"vod_id": "1"})
    for name, arguments in {
        "search_matchups": {"query": "marow"},
        "get_vod": {"id": "1"},
        "get_player": {"name": "Marrow"},
        "get_matchup": {"id": "none"},
        "list_streamers": {},
        "site_totals": {},
        "published_vods": {},
        "read_reports": {},
        "trim_crops": {"keep_bytes": 2**40},
    }.items():
        assert call(through_api, name, arguments) == call(directly, name, arguments), name


def test_a_wrong_key_names_its_setting_and_not_its_value(project, tmp_path):
    with pytest.raises(PermanentError, match="SUPABASE_SERVICE_ROLE_KEY") as raised:
        call(hosted(tmp_path, project["SUPABASE_URL"], "sb_secret_wrong"))
    assert "sb_secret" not in str(raised.value)


def test_a_missing_function_asks_for_the_migrations(project, home, tmp_path):
    for each in (Home(tmp_path, project), home):
        with pytest.raises(PermanentError, match="bazaarghost db migrate"):
            call(each, "from_a_newer_release")


@pytest.mark.parametrize(
    ("status", "body", "error", "words"),
    [
        (502, "<html>Bad gateway</html>", TransientError, "HTTP 502"),
        (429, {"code": "rate", "message": "slow down"}, TransientError, "HTTP 429"),
        (402, {"message": "Service for this project is restricted"}, TransientError, "over its plan's quota"),
        (540, "paused", TransientError, "paused"),
        (500, {"code": "57014", "message": f"timeout for {SECRET_KEY}"}, TransientError, "timeout"),
        (405, {"code": "25006", "message": "read-only transaction"}, PermanentError, "size limit"),
        (200, "<html>A dashboard</html>", PermanentError, "SUPABASE_URL"),
        (404, "Not found", PermanentError, "SUPABASE_URL"),
    ],
    ids=["gateway", "rate limit", "quota", "paused", "statement timeout", "read-only", "a web page", "wrong path"],
)
def test_what_a_failure_means(gateway, tmp_path, status, body, error, words):
    gateway.reply = (
        (status, "text/html", body) if isinstance(body, str) else (status, "application/json", json.dumps(body))
    )
    with pytest.raises(error, match=words) as raised:
        call(hosted(tmp_path, f"http://127.0.0.1:{gateway.server_port}"))
    assert SECRET_KEY not in str(raised.value)


def test_an_answer_cut_short_is_an_outage(gateway, tmp_path):
    gateway.reply = (200, "application/json", '[{"id": "1"')
    with pytest.raises(TransientError):
        call(hosted(tmp_path, f"http://127.0.0.1:{gateway.server_port}"))


def test_an_unreachable_database_is_an_outage_by_either_route(tmp_path):
    port = free_port()
    direct = Home(tmp_path, {"BAZAARGHOST_DATABASE_URL": f"postgresql://u:hunter2@127.0.0.1:{port}/d"})
    for each in (direct, hosted(tmp_path, f"http://127.0.0.1:{port}")):
        with pytest.raises(TransientError, match="Cannot reach") as raised:
            call(each)
        assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("key", ["", "two\nlines"], ids=["missing", "malformed"])
def test_an_unusable_key_is_a_bad_setting(tmp_path, key):
    with pytest.raises(BadInput, match="SUPABASE_SERVICE_ROLE_KEY"):
        call(hosted(tmp_path, "http://127.0.0.1:1", key))


def test_first_calls_may_race_to_migrate(home):
    with ThreadPoolExecutor(4) as threads:
        assert [totals["matchups"] for totals in threads.map(call, [home] * 4)] == [0] * 4


def test_a_dropped_connection_is_replaced_unnoticed(home):
    with open_search_database(home) as database, connect(database_url(home)) as admin:
        publish(database, vod("1", "Marrow"))
        admin.execute(
            "select pg_terminate_backend(pid, 5000) from pg_stat_activity"
            " where datname = current_database() and pid <> pg_backend_pid()"
        )
        assert database.rpc("site_totals")["matchups"] == 1


@pytest.mark.parametrize("powers", ["createrole", "nocreaterole"])
def test_the_database_s_owner_need_not_be_a_superuser(home, tmp_path, powers):
    user = f"owner_{uuid.uuid4().hex}"
    with connect(database_url(home)) as admin:
        create_api_roles(admin)
        admin.execute(f"create role {user} login {powers} password 'secret'")
        admin.execute(f"alter database {admin.info.dbname} owner to {user}")
        if powers == "createrole" and admin.info.server_version >= 160000:
            admin.execute(f"grant anon, authenticated, service_role to {user} with admin option")
    url = f"postgresql://{user}:secret@{database_url(home).partition('@')[2]}"
    owner = Home(tmp_path, {"BAZAARGHOST_DATABASE_URL": url})
    if powers == "nocreaterole":
        with pytest.raises(PermanentError, match="CREATEROLE"):
            call(owner)
    else:
        call(owner, "publish_vods", {"batch": {"vods": [vod("1", "Thunderstruck")]}})
        assert len(call(owner, "search_matchups", {"query": "Thundarstruk"})) == 1
