import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from bazaarghost_dagster.pipeline.health import kinds
from bazaarghost_dagster.pipeline.health.alerts.watching import watch
from bazaarghost_dagster.pipeline.health.problems import current_problems
from bazaarghost_dagster.stores.control import incidents
from bazaarghost_dagster.stores.control.incidents import TWITCH_AUTH, close_incident, open_incident
from bazaarghost_dagster.stores.postgres.connection import connect
from tests.support.ops import WEBHOOK_TOKEN

OPENING, RECOVERY = (f"{word}: Twitch refuses our credentials" for word in ("Problem", "Resolved"))


def wait_out_the_calm(control):
    control.execute(
        "update control.incidents set opened_at = opened_at - '3h'::interval, closed_at = closed_at - '3h'::interval"
    )


def test_a_flapping_incident_is_told_once_and_its_recovery_once(home, control, channel):
    for _ in range(3):
        open_incident(control, TWITCH_AUTH, "HTTP 401.")
        watch(home)
        close_incident(control, TWITCH_AUTH)
        watch(home)
    assert channel.headlines == [OPENING]
    assert "HTTP 401." in channel.posts[0]["content"]
    wait_out_the_calm(control)
    watch(home)
    watch(home)
    assert channel.headlines == [OPENING, RECOVERY]
    open_incident(control, TWITCH_AUTH, "HTTP 401 again.")
    watch(home)
    assert channel.headlines == [OPENING, RECOVERY, OPENING]


def test_every_kind_is_delivered_once_by_watchers_that_race(home, control, channel):
    keys = [value for name, value in vars(incidents).items() if name.isupper() and name[0] != "_"]
    assert all(kinds.kind_of(key).advice for key in keys)
    for key in keys:
        open_incident(control, key, "Trouble.")
    wait_out_the_calm(control)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(watch, [home] * 8))
    for _ in range(len(keys) // 4):  # a round sends four, and perhaps only one of the racers had a round
        watch(home)
    assert sorted(channel.headlines) == sorted(f"Problem: {kinds.kind_of(key).title}" for key in keys)


def test_an_outage_of_the_webhook_loses_nothing_and_shows_no_secret(home, control, channel, caplog):
    caplog.set_level(logging.INFO)
    channel.status = 503
    open_incident(control, TWITCH_AUTH, "HTTP 401.")
    watch(home)
    close_incident(control, TWITCH_AUTH)
    wait_out_the_calm(control)
    watch(home)
    told = {problem.key: problem.message for problem in current_problems(control)}
    assert "HTTP 503" in told[kinds.ALERTS_UNDELIVERED]
    assert "HTTP 503" in caplog.text
    assert WEBHOOK_TOKEN not in caplog.text + str(told)
    channel.status = None
    watch(home)
    assert channel.headlines == [OPENING, RECOVERY]
    assert kinds.ALERTS_UNDELIVERED not in [problem.key for problem in current_problems(control)]


def test_a_webhook_set_later_hears_only_of_what_is_still_wrong(home, control, channel):
    url = home.values.pop("BAZAARGHOST_ALERT_WEBHOOK_URL")
    open_incident(control, incidents.SWEEP_STOPPED, "Long ago.")
    close_incident(control, incidents.SWEEP_STOPPED)
    open_incident(control, TWITCH_AUTH, "HTTP 401.")
    wait_out_the_calm(control)
    watch(home)
    home.values["BAZAARGHOST_ALERT_WEBHOOK_URL"] = url
    watch(home)
    assert channel.headlines == [OPENING]


@pytest.fixture
def watch_while(home, control, cluster_url):
    def run(postgres):
        with connect(cluster_url) as admin:
            admin.execute(f"alter database {control.info.dbname} allow_connections {postgres != 'down'}")
            admin.execute(
                f"alter database {control.info.dbname} set default_transaction_read_only = {postgres == 'read-only'}"
            )
        watch(home)

    return run


def test_a_restart_of_postgres_is_not_told(channel, watch_while):
    for state in ("down", "up", "down", "up"):
        watch_while(state)
    assert channel.posts == []


@pytest.mark.parametrize("fault", ["down", "read-only"])
def test_a_lasting_outage_of_postgres_is_told_without_it(home, channel, watch_while, monkeypatch, fault):
    impatient = replace(kinds.kind_of(kinds.POSTGRES_UNREACHABLE), patience_seconds=0)
    monkeypatch.setitem(kinds._KINDS, kinds.POSTGRES_UNREACHABLE, impatient)
    channel.status = 500
    watch_while(fault)
    channel.status = None
    for state in (fault, fault, "up", fault, "up"):
        watch_while(state)
    assert channel.headlines == ["Problem: Postgres is unreachable"]
    home.values["BAZAARGHOST_ALERT_CALM_SECONDS"] = "0"
    watch_while("up")
    watch_while("up")
    assert channel.headlines == ["Problem: Postgres is unreachable", "Resolved: Postgres is unreachable"]
