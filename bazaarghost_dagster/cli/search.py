from datetime import datetime
from itertools import islice

import click

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import clock
from bazaarghost_dagster.cli.output import plain, print_json, print_table
from bazaarghost_dagster.stores.postgres.connection import Row
from bazaarghost_dagster.stores.search.database import open_search_database
from bazaarghost_dagster.stores.search.failures import Refused
from bazaarghost_dagster.stores.search.published import all_rows
from sfot.game import LAST_DAY

_BAD_ARGUMENT = "22023"
_PAGE = 100


@click.command()
@click.argument("name")
@click.option("--streamer", help="Only this streamer's VODs, by login or id.")
@click.option("--rank", type=click.Choice(["bronze", "silver", "gold", "diamond", "legend"], case_sensitive=False))
@click.option("--winner", type=click.Choice(["ghost", "streamer"]), help="Only the fights that this side won.")
@click.option("--day", type=click.IntRange(1, LAST_DAY), help="Only the fights of this day of a run.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=50, show_default=True)
@click.option(
    "--all", "unpublished", is_flag=True, help="Also what the public cannot see: the private, archived and hidden."
)
@click.option("--json", "as_json", is_flag=True, help="Print an array, best first.")
@click.pass_obj
def search(home: Home, /, name: str, limit: int, unpublished: bool, as_json: bool, **filters: str | int | None) -> None:
    """Find a player's matchups."""
    if not name.isprintable():
        name = plain(name)
    rows = _published(home, {"query": name, **filters}, limit)
    if unpublished:
        from bazaarghost_dagster.stores.lake.unpublished import with_unpublished

        rows = with_unpublished(home, rows, name, filters, limit)
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo(f"No matchup found for {name}.")
    else:
        headers = ["name", "match", "rank", "streamer", "played (UTC)", "at", "id", "day", "ghost", "link"]
        print_table(headers, map(_cells, rows))


def _published(home: Home, arguments: Row, limit: int) -> list[Row]:
    given = {key: value for key, value in arguments.items() if value is not None}
    with open_search_database(home) as database:
        try:
            return list(islice(all_rows(database, "search_matchups", given | {"page_size": min(_PAGE, limit)}), limit))
        except Refused as refusal:
            raise BadInput(refusal.reason) if refusal.code == _BAD_ARGUMENT else refusal from None


def _cells(row: Row) -> list[object]:
    played = row["played_at"] and datetime.fromisoformat(row["played_at"])
    name = row["name"] + ("…" if row["state"] == "partial" else "")
    link = row["url"] or f"({row['status']}) {row['source']}"
    fight = [row.get("day"), {"ghost": "won", "streamer": "lost"}.get(row.get("winner") or "")]
    return [name, row["match"], row["rank"], row["streamer"], played, clock(row["time"]), row["id"], *fight, link]
