"""`bazaarghost status`: the console's figures, at a terminal."""

from collections.abc import Iterator
from dataclasses import asdict

import click

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import ago, counted, duration, number, percent, size
from bazaarghost_dagster.cli.output import plain, print_json, print_table
from bazaarghost_dagster.pipeline.health.figures import Figures, matchups_by_streamer, outlook, read_figures
from bazaarghost_dagster.stores.control.database import open_control
from bazaarghost_dagster.stores.postgres.connection import Row

_SERVICES = {"discord": "Discord", "push": "Browsers"}
_DAYS = 7
_STREAMERS = 15


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Every figure, with 30 days of history.")
@click.pass_obj
def status(home: Home, as_json: bool) -> None:
    """Show what is wrong, what is running and how the work is going."""
    with open_control(home) as control:
        figures = read_figures(home, control)
    if as_json:
        print_json(asdict(figures))
        return
    for problem in figures.problems:
        since = f" (began {ago(problem.since)})" if problem.since else ""
        click.secho(f"PROBLEM  {problem.title}{since}", fg="red", bold=True)
        click.echo(f"         {plain(problem.message)} {problem.advice}".rstrip())
    if not figures.problems:
        click.secho("No open incidents.", fg="green", bold=True)
    for each in figures.loose_ends:
        click.secho(plain(f"LOOK AT  {each.title}. {each.message}".rstrip()), fg="yellow")
    click.echo()
    for label, text in _summary(figures).items():
        click.echo(f"{label:<21}{text}")
    for title, headers, rows in _tables(figures):
        if rows:
            click.secho(f"\n{title}", bold=True)
            print_table(headers, rows)


def _summary(figures: Figures) -> dict[str, str]:
    totals, database = figures.totals, figures.database_size
    used = "not measured yet" if database["search_bytes"] is None else size(database["search_bytes"])
    return {
        "Daemon last heard": ago(figures.daemon_seen_at),
        **({"Totals added up": ago(figures.summed_at)} if figures.summed_at else {}),
        "Scanned": f"{counted(totals['chunks_done'], 'chunk')}, {number(totals['video_hours'])} h of video, "
        f"{counted(totals['matchups'], 'matchup')}",
        "Given up": f"{counted(totals['chunks_failed'], 'chunk')}, {counted(totals['vods_parked'], 'parked VOD')}",
        **{"Waiting, live" if lane["lane"] == "live" else "Backlog": _waiting(lane) for lane in figures.backlog},
        **({"Paused": "yes: `bazaarghost resume` takes up the backlog"} if figures.is_paused else {}),
        **({"Forecast": words} if (words := outlook(figures)) else {}),
        "Run time": _percentiles(figures.run_time),
        "Broadcast to search": _percentiles(figures.search_delay),
        "Streamers": f"{totals['streamers_vetted']:,} vetted, {totals['streamers_live']:,} live",
        **{_SERVICES[row["service"]]: _notifications(row) for row in figures.notifications},
        "Reports": f"{totals['reports_open']:,} open",
        "Requests": f"{figures.requests_open:,} open",
        "Search database": f"{used} (cap {size(database['cap_bytes'])})",
        "Disk": f"{size(figures.disk['free_bytes'])} free of {size(figures.disk['total_bytes'])}",
    }


def _waiting(lane: Row) -> str:
    if not lane["chunks"]:
        return "nothing"
    amount = f"{counted(lane['chunks'], 'chunk')}, {number(lane['video_hours'])} h of video"
    return f"{amount}, {lane['retrying']:,} retrying, oldest {duration(lane['oldest_seconds'])}"


def _notifications(row: Row) -> str:
    following = f"{counted(row['followers'], 'follower')} of {counted(row['names'], 'name')}"
    outbox = f"{row['waiting']:,} in the outbox, {row['retrying']:,} retrying, {row['sent_in_a_day']:,} sent in a day"
    return f"{following}; {outbox}"


def _percentiles(row: Row) -> str:
    if not row["chunks"]:
        return "no chunks in 7 days"
    spread = f"p50 {duration(row['p50_seconds'])}, p95 {duration(row['p95_seconds'])}"
    return f"{spread} ({counted(row['chunks'], 'chunk')} in 7 days)"


def _tables(figures: Figures) -> Iterator[tuple[str, list[str], list[list[object]]]]:
    """Each one's title, headers and rows."""
    rows: list[list[object]] = [
        [c["chunk_key"], c["streamer"], c["lane"], c["runner"], f"{c['percent']:.0f}%", ago(c["started_at"])]
        for c in figures.chunks_in_progress
    ]
    yield "In progress", ["chunk", "streamer", "lane", "runner", "done", "started"], rows

    rows = [[w["runner"], w["lane"], w["chunks_held"], number(w["load"]), number(w["rss_mb"])] for w in figures.workers]
    yield "Workers", ["runner", "lane", "chunks held", "load", "memory (MB)"], rows

    history = zip(figures.completions_per_day, figures.run_time_per_day, figures.worker_use_per_day, strict=True)
    week, rows = [done | time | use for done, time, use in history][-_DAYS:], []
    for day in week:
        if any(attempts := [day["completed"], day["with_gaps"], day["failed"]]):
            times = duration(day["p50_seconds"]), duration(day["p95_seconds"])
            rows.append([day["day"], *attempts, *times, number(day["peak_load"]), number(day["peak_rss_mb"])])
    yield "Days (UTC)", ["day", "completed", "with gaps", "failed", "p50", "p95", "peak load", "peak memory (MB)"], rows

    rows = [[f["reason"], f["attempts"], ago(f["latest_at"]), f["latest_message"]] for f in figures.failures_by_reason]
    yield "Failures in 7 days", ["reason", "attempts", "latest", "message"], rows

    days = [day["day"] for day in week]
    streamers = [each for each in matchups_by_streamer(figures) if each["days"].keys() & days]
    rows = [[each["streamer"] or "(no channel)", *map(each["days"].get, days)] for each in streamers[:_STREAMERS]]
    top = f" (the top {_STREAMERS})" if len(streamers) > _STREAMERS else ""
    yield f"Matchups by day of broadcast{top}", ["streamer", *(f"{day:%m-%d}" for day in days)], rows

    rows = []
    for each in figures.dropped_streamers:
        confidence = percent(each.recent_confidence), percent(each.usual_confidence)
        rows.append([each.streamer, number(each.recent_per_hour), number(each.usual_per_hour), *confidence])
    yield "Yield or confidence has dropped", ["streamer", "matchups an hour", "usually", "confidence", "usually"], rows
