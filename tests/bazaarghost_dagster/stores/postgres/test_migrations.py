import psycopg
import pytest

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.stores.postgres.connection import connect
from bazaarghost_dagster.stores.postgres.migrations import migrate


@pytest.fixture
def connection(new_database):
    with connect(new_database()) as opened:
        yield opened


def test_each_migration_runs_once(connection, tmp_path):
    (tmp_path / "1_first.sql").write_text("create table a (x text default '100%')")
    assert migrate(connection, tmp_path, "ledger") == ["1_first.sql"]
    (tmp_path / "2_second.sql").write_text("alter table a add y int")
    assert migrate(connection, tmp_path, "ledger") == ["2_second.sql"]
    assert migrate(connection, tmp_path, "ledger") == []


def test_a_failure_applies_nothing(connection, tmp_path):
    (tmp_path / "1_good.sql").write_text("create table a ()")
    (tmp_path / "2_bad.sql").write_text("nonsense")
    with pytest.raises(psycopg.Error):
        migrate(connection, tmp_path, "ledger")
    assert connection.execute("select to_regclass('a') as a").fetchone() == {"a": None}


def test_a_database_from_a_newer_release_is_refused(connection, tmp_path):
    (tmp_path / "1_future.sql").write_text("select")
    migrate(connection, tmp_path, "ledger")
    (tmp_path / "1_future.sql").unlink()
    with pytest.raises(PermanentError, match="newer"):
        migrate(connection, tmp_path, "ledger")
