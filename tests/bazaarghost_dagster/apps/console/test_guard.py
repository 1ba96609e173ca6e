import pytest

from bazaarghost_dagster.apps.console.guard import MAX_BODY_BYTES, WRONG_PASSWORDS_A_MINUTE
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.health.settings import check_exposure
from bazaarghost_dagster.stores.control.database import scalar
from tests.support.ops import open_console
from tests.support.pipeline import command

URL = "https://www.twitch.tv/videos/7"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
PASSWORD = "lantern: über alles"


def test_off_loopback_it_needs_a_password_to_start(home):
    assert "BAZAARGHOST_CONSOLE_PASSWORD" in command(home, "console", "--host", "0.0.0.0", "--port", 0, status=2).stderr
    for host in ("", "::", "ops.example"):
        with pytest.raises(BadInput):
            check_exposure(home, host)
    for host in ("127.0.0.1", "::1", "localhost"):
        check_exposure(home, host)


def test_without_a_password_only_loopback_names_are_answered(console):
    answers = {"localhost:9": 200, "[::1]:9": 200, "evil.example": 403, "127.0.0.1.evil.example": 403, "[": 403}
    assert {host: console.get("/reports", headers={"Host": host}).status_code for host in answers} == answers


def test_forms_from_elsewhere_change_nothing(console, control):
    form = {"token": console.token(), "url": URL}
    refused = [
        console.post("/actions/backfill", data={"url": URL}),
        console.post("/actions/backfill", data=form | {"token": "ü"}),
        console.post("/actions/backfill", data=form, headers={"Origin": "https://evil.example"}),
        console.post("/actions/backfill", data=form, headers={"Origin": "null"}),
        console.post("/actions/backfill", data=form, headers={"Sec-Fetch-Site": "same-site"}),
        console.get("/actions/backfill", params=form),
        console.post("/actions/backfill", data=form | {"padding": "x" * MAX_BODY_BYTES}),
        console.post("/actions/backfill", content=iter([b"x=" + b"x" * MAX_BODY_BYTES]), headers=FORM),
    ]
    assert [reply.status_code for reply in refused] == [403, 403, 403, 403, 403, 405, 413, 413]
    assert scalar(control, "select count(*) from control.waiting_work") == 0
    assert all("frame-ancestors 'none'" in reply.headers["Content-Security-Policy"] for reply in refused)


def test_a_form_leads_back_only_to_the_console(console):
    for back, expected in (("//evil.example", "/?"), ("/\\evil.example", "/?"), ("/chunks?q=a+b", "/chunks?q=a+b&")):
        reply = console.post("/actions/retry", data={"token": console.token(), "back": back}, follow_redirects=False)
        assert reply.headers["Location"].startswith(f"{expected}notice=")


def test_the_password_covers_every_path_and_cannot_be_guessed_at_speed(home):
    home.values["BAZAARGHOST_CONSOLE_PASSWORD"] = PASSWORD
    with open_console(home, headers={"Host": "ops.example"}) as console:
        assert {console.get(path).status_code for path in ("/", "/static/console.css", "/nowhere")} == {401}
        assert console.get("/", headers={"Authorization": "Basic !"}).status_code == 401
        assert console.get("/reports", auth=("anyone", PASSWORD)).status_code == 200
        guesses = [console.get("/", auth=("", f"guess{n}")).status_code for n in range(WRONG_PASSWORDS_A_MINUTE)]
        assert (guesses[0], guesses[-1]) == (401, 429)
        assert console.get("/", auth=("anyone", PASSWORD)).status_code == 429
