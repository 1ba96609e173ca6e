import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from bazaarghost_dagster.pipeline.health.figures import keep_figures, matchups_by_streamer, read_figures
from bazaarghost_dagster.pipeline.publishing.size_cap import SIZE_KEY
from bazaarghost_dagster.stores.control import incidents, key_values, leases
from bazaarghost_dagster.stores.control.database import MIGRATIONS, column, scalar
from bazaarghost_dagster.stores.postgres.connection import connect
from bazaarghost_dagster.stores.postgres.migrations import migrate
from tests.support.ops import add_attempts, add_chunks, add_scanned, add_streamer, ago
from tests.support.pipeline import command


def test_the_backlog_counts_only_what_will_be_scanned(home, control):
    add_chunks(control, add_streamer(control), 4, not_before=ago(hours=2))
    add_chunks(control, "1", failures=2, planned_at=ago(hours=5), not_before=ago(hours=-1))
    add_chunks(control, "1", state="failed", planned_at=ago(days=9))
    add_chunks(control, add_streamer(control, "2", vetted_at=None), 3, not_before=ago(days=9))
    live, backlog = read_figures(home, control).backlog
    assert live == {"lane": "live", "chunks": 0, "retrying": 0, "video_hours": 0, "oldest_seconds": None}
    assert (backlog["chunks"], backlog["retrying"], backlog["video_hours"]) == (5, 1, 2.5)
    assert backlog["oldest_seconds"] == pytest.approx(5 * 3600, abs=300)


def test_work_in_progress_shows_its_percentage_and_its_worker(home, control):
    keys = add_chunks(control, add_streamer(control), 3)
    leases.claim(control, keys, "backlog", "docker", 60)
    running = "state = 'running', percent = 40, worker_load = 1.5, worker_rss_mb = 200"
    control.execute(f"update control.chunks set {running} where chunk_key = %s", [keys[0]])
    figures = read_figures(home, control)
    assert [(c["chunk_key"], c["streamer"], c["percent"]) for c in figures.chunks_in_progress] == [
        (keys[0], "Lantern", 40)
    ]
    assert [(w["runner"], w["chunks_held"], w["load"], w["rss_mb"]) for w in figures.workers] == [
        ("docker", 3, 1.5, 200)
    ]


def test_costs_leave_out_imports_and_failures(home, control):
    keys, at = add_chunks(control, add_streamer(control)), ago(days=2)
    for seconds in range(101):
        add_attempts(control, keys, wall_seconds=seconds, peak_rss_mb=100 + seconds, finished_at=at)
    add_attempts(control, keys * 5, runner="import", wall_seconds=0, peak_rss_mb=900, finished_at=at)
    add_attempts(control, keys * 2, "network", wall_seconds=999, finished_at=at)
    add_attempts(control, keys, "decode", finished_at=ago(days=8))
    figures = read_figures(home, control)

    def on_that_day(rows):
        return next(row for row in rows if row["day"] == at.date())

    assert figures.run_time == {"chunks": 101, "p50_seconds": 50, "p95_seconds": 95}
    assert on_that_day(figures.run_time_per_day)["p95_seconds"] == 95
    assert on_that_day(figures.worker_use_per_day)["peak_rss_mb"] == 200
    assert on_that_day(figures.completions_per_day) == {"day": at.date(), "completed": 106, "with_gaps": 0, "failed": 2}
    assert len(figures.completions_per_day) == 30
    assert [(row["reason"], row["attempts"]) for row in figures.failures_by_reason] == [("network", 2)]


def test_only_followed_chunks_have_a_search_delay(home, control):
    add_chunks(control, add_streamer(control), lane="live", published_at=ago(hours=1), search_delay=180)
    add_chunks(control, "1", started_at=ago(days=5), published_at=ago(hours=1))
    assert read_figures(home, control).search_delay == {"chunks": 1, "p50_seconds": 180, "p95_seconds": 180}


def test_matchups_count_on_the_utc_day_of_the_broadcast(home, control):
    late = ago(days=3).replace(hour=23)
    control.execute("set timezone = 'Pacific/Auckland'")
    add_chunks(control, add_streamer(control), 2, started_at=late, scanned_at=ago(hours=1), matchups=4)
    add_scanned(control, "1", days_ago=40, matchups=9)
    (streamer,) = matchups_by_streamer(read_figures(home, control))
    assert (streamer["streamer"], streamer["days"]) == ("Lantern", {late.date(): 8})


def test_a_drop_is_told_from_chance_and_from_too_little_history(home, control):
    usual = {"days_ago": 9, "matchups": 5, "amount": 12}
    cases = {
        "steady": (usual, {"matchups": 4}),
        "covered": (usual, {"matchups": 1}),
        "blurred": (usual, {"matchups": 5, "confidence": 0.7}),
        "new": (usual | {"amount": 2}, {"matchups": 0}),
        "slow player": (usual | {"matchups": 1}, {"matchups": 0}),
        "unscanned seconds": (usual, {"matchups": 0, "gap_seconds": 1800}),
        "retired": (usual | {"days_ago": 30}, {"matchups": 0, "days_ago": 20}),
    }
    for name, (before, lately) in cases.items():
        add_scanned(control, add_streamer(control, name, name), **before)
        add_scanned(control, name, **{"days_ago": 1} | lately)
    dropped = read_figures(home, control).dropped_streamers
    assert [(row.streamer, row.yield_dropped, row.confidence_dropped) for row in dropped] == [
        ("covered", True, False),
        ("blurred", False, True),
    ]
    assert (dropped[0].recent_per_hour, dropped[0].usual_per_hour) == (2, 10)


def test_status_prints_an_empty_home_and_a_busy_one(home, control):
    empty = json.loads(command(home, "status", "--json").stdout)
    assert [problem["key"] for problem in empty["problems"]] == ["daemon_silent"]
    assert empty["totals"]["matchups"] == 0

    keys = add_scanned(control, add_streamer(control, name="Red\x1b[31m"), days_ago=1, matchups=5)
    add_attempts(control, keys, "network")
    key_values.note(control, SIZE_KEY, {"database_bytes": 120_000_000})
    incidents.open_incident(control, incidents.TWITCH_AUTH, "Refused.\x1b[2J")
    text = command(home, "status").stdout
    for expected in ("Twitch refuses our credentials", "30 matchups", "120 MB (cap 450 MB)", "A network error."):
        assert expected in text
    assert "\x1b" not in text


def test_the_reader_can_run_the_documented_queries_and_read_no_table(control):
    views = column(control, "select viewname from pg_views where schemaname = 'ops'")
    control.execute("set role bazaarghost_reader")
    assert scalar(control, "select count(*) from ops.days") == 30
    for view in views:
        control.execute(f"select * from ops.{view}")
    documented = re.findall(r"`(select .+?)`", (Path(__file__).parents[4] / "docs/reference/monitoring.md").read_text())
    assert len(documented) > 10
    for query in documented:
        control.execute(query)
    for forbidden in ("select * from control.facts", "delete from ops.incidents", "create table ops.mine ()"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            control.execute(forbidden)


@pytest.fixture
def migrations_with_a_new_role(tmp_path):
    """The real files, but for a role that this cluster does not have yet."""
    role = f"reader_{uuid.uuid4().hex}"
    for path in MIGRATIONS.glob("*.sql"):
        (tmp_path / path.name).write_text(path.read_text().replace("bazaarghost_reader", role))
    return tmp_path, role


def test_databases_that_migrate_at_once_share_the_role(new_database, migrations_with_a_new_role):
    folder, role = migrations_with_a_new_role

    def migrated(url):
        with connect(url) as connection:
            migrate(connection, folder, "control_migrations")
            return scalar(connection, "select has_table_privilege(%s, 'ops.backlog', 'select')", [role])

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(migrated, [new_database() for _ in range(3)])) == [True] * 3


def test_a_user_without_createrole_can_migrate(new_database, migrations_with_a_new_role):
    folder, role = migrations_with_a_new_role
    with connect(new_database()) as connection:
        connection.execute(
            f"create role plain_{role}; grant create on database {connection.info.dbname} to plain_{role}"
        )
        connection.execute(f"set role plain_{role}")
        assert "0004_ops.sql" in migrate(connection, folder, "control_migrations")
        assert scalar(connection, "select to_regrole(%s)", [role]) is None


def test_hours_past_the_end_of_a_stream_are_not_counted(home, control):
    add_scanned(control, add_streamer(control), days_ago=1, matchups=1, amount=3)
    control.execute("update control.vods set recorded_seconds = 2700")
    assert read_figures(home, control).totals["video_hours"] == 0.75


def test_a_large_home_shows_the_figures_that_were_kept_until_their_keeper_misses_a_turn(home, control, monkeypatch):
    add_attempts(
        control,
        add_chunks(control, add_streamer(control), 2, state="done", scanned_at=ago(hours=1), matchups=3),
        wall_seconds=8,
    )
    add_chunks(control, "1", 2)
    control.execute("analyze control.chunks")
    keep_figures(home, control)
    assert (afresh := read_figures(home, control)).summed_at is None

    monkeypatch.setattr("bazaarghost_dagster.pipeline.health.figures.MANY_CHUNKS", 4)
    keep_figures(home, control)
    add_chunks(control, "1", 3)
    kept = read_figures(home, control)
    for name in ("totals", "completions_per_day", "matchups_per_streamer_day", "run_time_per_day", "runners"):
        assert getattr(kept, name) == getattr(afresh, name)
    assert (kept.backlog[1]["chunks"], kept.forecast.seconds, bool(kept.summed_at)) == (
        2,
        afresh.forecast.seconds,
        True,
    )

    control.execute("update control.facts set noted_at = now() - interval '3 minutes'")
    assert read_figures(home, control).backlog[1]["chunks"] == 5
