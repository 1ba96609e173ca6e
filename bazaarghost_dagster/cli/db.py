"""`bazaarghost db`: look after the databases' schemas."""

import click
import psycopg

from bazaarghost_dagster.base.errors import BadInput, PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.control.database import open_control
from bazaarghost_dagster.stores.postgres.connection import connect, database_url
from bazaarghost_dagster.stores.search.schema import migrate_search
from bazaarghost_dagster.stores.search.settings import SupabaseSettings


@click.group()
def db() -> None:
    """Look after the databases."""


@db.command()
@click.pass_obj
def migrate(home: Home) -> None:
    """Bring the pipeline's schema and the search database up to date."""
    url = _search_database_url(home)
    with open_control(home):
        click.echo("The pipeline's schema is up to date.")
    with connect(url) as connection:
        try:
            applied = migrate_search(connection)
        except psycopg.Error as error:
            kind = TransientError if isinstance(error, psycopg.OperationalError) else PermanentError
            raise kind(f"The migration failed, and changed nothing: {str(error).splitlines()[0]}") from None
    for name in applied:
        click.echo(f"Applied {name}")
    click.echo("The search database is up to date.")


def _search_database_url(home: Home) -> str:
    settings = home.settings(SupabaseSettings)
    if settings.db_url is not None:
        url = settings.db_url.get_secret_value()
        if not url.startswith(("postgresql://", "postgres://")):
            raise BadInput("Bad setting SUPABASE_DB_URL: it must start with postgresql://.")
        return url
    if settings.url is not None:
        raise BadInput("Set SUPABASE_DB_URL to the project's connection string: its API cannot apply migrations.")
    return database_url(home)
