import pytest
from click.testing import CliRunner

from bazaarghost_dagster.base.errors import BadInput, PermanentError
from bazaarghost_dagster.cli.db import db
from bazaarghost_dagster.stores.postgres.connection import connect, database_url


def migrate(home):
    return CliRunner().invoke(db, ["migrate"], obj=home, catch_exceptions=False).output


def schemas(url):
    with connect(url) as connection:
        return {row["nspname"] for row in connection.execute("select nspname from pg_namespace")} & {
            "control",
            "search",
        }


def test_both_schemas_are_migrated_once(home):
    assert "Applied" in migrate(home)
    assert "Applied" not in migrate(home)
    assert schemas(database_url(home)) == {"control", "search"}


def test_supabase_gets_only_the_search_schema(home, new_database):
    home.values.update(SUPABASE_URL="https://ghost.supabase.example")
    with pytest.raises(BadInput, match="SUPABASE_DB_URL"):
        migrate(home)
    home.values.update(SUPABASE_DB_URL=new_database())
    migrate(home)
    assert (schemas(database_url(home)), schemas(home.values["SUPABASE_DB_URL"])) == ({"control"}, {"search"})


def test_a_clash_with_an_existing_object_changes_nothing(home):
    with connect(database_url(home)) as connection:
        connection.execute("create table public.vod (id text)")
    with pytest.raises(PermanentError, match="already exists"):
        migrate(home)
    assert schemas(database_url(home)) == {"control"}
