"""The overview: what is wrong, and how the work is going."""

from starlette.requests import Request
from starlette.routing import Route

from bazaarghost_dagster.apps.console.charts import day_chart
from bazaarghost_dagster.apps.console.framing import Pages, Values
from bazaarghost_dagster.apps.console.remedies import remedy_for
from bazaarghost_dagster.pipeline.health.figures import matchups_by_streamer, outlook, read_figures
from bazaarghost_dagster.pipeline.health.settings import OpsSettings
from bazaarghost_dagster.pipeline.publishing.holding import problem_key
from bazaarghost_dagster.pipeline.upkeep.daily_backups import why_none_leaves
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import held_names, incidents, ops_views, steering, streamers
from bazaarghost_dagster.stores.lake.plates import held_plates, latest_plates

_STREAMERS_WITH_PLATES = _NAMES_WITH_PLATES = 6
_PERCENTILES = {"p50_seconds": "p50", "p95_seconds": "p95"}


def routes(pages: Pages) -> list[Route]:
    return [pages.route("/", "overview.html", _overview)]


def _overview(stores: Stores, _: Request) -> Values:
    control, figures = stores.control, read_figures(stores.home, stores.control)
    outcomes = {"completed": "Completed", "with_gaps": "With gaps", "failed": "Failed"}
    dropped = [each.streamer_id for each in figures.dropped_streamers[:_STREAMERS_WITH_PLATES]]
    vod_ids = [vod_id for each in dropped for vod_id in ops_views.latest_vods_with_matchups(control, each)]
    held = held_names.listed(control, undecided_only=True)
    crops = dict(zip(map(problem_key, held), held_plates(stores, held[:_NAMES_WITH_PLATES], 4), strict=False))
    return vars(figures) | {
        "charts": {
            "completions": day_chart(figures.completions_per_day, outcomes, stacked=True),
            "run_time": day_chart(figures.run_time_per_day, _PERCENTILES, unit="s"),
            "delay": day_chart(figures.search_delay_per_day, _PERCENTILES, unit="min", per_unit=60),
            "load": day_chart(figures.worker_use_per_day, {"mean_load": "Mean", "peak_load": "Peak"}),
            "memory": day_chart(figures.worker_use_per_day, {"mean_rss_mb": "Mean", "peak_rss_mb": "Peak"}, unit="MB"),
        },
        "outlook": outlook(figures),
        "remedy_for": remedy_for,
        "live": streamers.find(control, ids=streamers.live_ids(control)),
        "without_vod": streamers.find(control, ids=streamers.live_without_vod(control)),
        "default_max_age": steering.default_max_age(control),
        "matchup_days": [row["day"] for row in figures.completions_per_day[-ops_views.MATCHUP_DAYS :]],
        "matchups": matchups_by_streamer(figures),
        "plates": latest_plates(stores, vod_ids, 4),
        "held": {problem_key(each): each for each in held},
        "held_plates": crops,
        "backup_warning": why_none_leaves(stores.home),
        "resolved": incidents.recently_closed(control),
        "settings": stores.home.settings(OpsSettings),
    }
