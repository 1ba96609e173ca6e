"""The publishing jobs and their commands, run by Dagster."""

import socket
from dataclasses import replace

import dagster as dg
import pytest

from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.cli.publish import publish, sweep
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake.sql_files import tests as data_tests
from tests.support.indexing import seen
from tests.support.supabase import SECRET_KEY

AGREEMENT = "search_database_matches_the_lake"


def latest_checks(index):
    with open_instance(index.home) as instance:
        [run] = instance.get_runs(limit=1)
        events = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    return {each.check_name: each.passed for each in (event.dagster_event.event_specific_data for event in events)}


@pytest.mark.thorough
def test_sweep_and_rebuild_publish_and_the_asset_check_compares_the_two_sides(index):
    gone, kept = index.add(["Marrow"], ["Vesper", "Quill"])
    index.publish()
    index.twitch.delete_vod(gone)
    assert index.run(sweep).startswith("Checked 2 videos: 1 archived, 0 back")
    assert index.published_names() == ["Quill", "Vesper"]
    expected = {AGREEMENT, "sweep_is_plausible", "platforms_answer", *(test.name for test in data_tests())}
    assert latest_checks(index) == dict.fromkeys(expected, True)

    index.scan(kept, replace(seen(100, "Odd"), rank="unheard_of"))
    with pytest.raises(GhostError, match=f"differs from the lake on 1 VOD, such as {kept.id}"):
        index.run(publish, "--rebuild")
    failed = {name for name, passed in latest_checks(index).items() if not passed}
    assert failed == {AGREEMENT}


@pytest.mark.thorough
@pytest.mark.parametrize("index", ["supabase"], indirect=True)
def test_an_outage_or_a_wrong_key_leaks_no_secret_and_the_next_run_catches_up(index, capfd, caplog):
    index.add(["Marrow"])
    values, errors = index.home.values, []
    working = dict(values)
    with socket.create_server(("127.0.0.1", 0)) as closed:
        closed.shutdown(socket.SHUT_RDWR)
        down = {"SUPABASE_URL": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        for fault in (down, {"SUPABASE_SERVICE_ROLE_KEY": "sb_secret_mistyped"}):
            values.update(working | fault)
            with pytest.raises(GhostError) as raised:
                index.run(publish)
            errors.append(str(raised.value))
    values.update(working)
    assert index.run(publish).startswith("Wrote 1 VOD with 1 matchup")

    assert [error.split()[:2] for error in errors] == [["Cannot", "reach"], ["Supabase", "refused"]]
    tables = ("dagster.event_logs", "dagster.runs", "dagster.asset_check_executions", "control.incidents")
    stored = [row for table in tables for row in column(index.control, f"select row::text from {table} as row")]
    said = "".join([*stored, *errors, *capfd.readouterr(), caplog.text])
    assert "Supabase refused" in "".join(stored)
    password = values["BAZAARGHOST_DATABASE_URL"].split(":")[2].partition("@")[0]
    for secret in (SECRET_KEY, "sb_secret_mistyped", password, values["TWITCH_CLIENT_SECRET"]):
        assert secret not in said
