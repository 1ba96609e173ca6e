"""Ask each platform about its videos, and notice one that has stopped answering."""

from collections.abc import Sequence

from bazaarghost_dagster.pipeline.catalog.clients import auth_key
from bazaarghost_dagster.platforms.base import Verdict
from bazaarghost_dagster.platforms.registry import platform_named
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import decisions, key_values
from bazaarghost_dagster.stores.control.incidents import CHECKS_UNANSWERED, close_incident, open_incident
from bazaarghost_dagster.stores.lake.standing import Standing
from bazaarghost_dagster.stores.postgres.connection import Connection

_PATIENCE_HOURS = 3


def ask_platforms(stores: Stores, videos: Sequence[Standing]) -> list[Verdict]:
    verdicts: list[Verdict] = []
    # What must play is the link that visitors are given.
    public = decisions.public_addresses(stores.control)
    for name in sorted({video.platform for video in videos}):
        platform = platform_named(stores.home, name)
        links = {video.vod_id: public.get(video.vod_id, video.source) for video in videos if video.platform == name}
        answers = list(platform.check(links))
        if any(verdict.auth_failed for verdict in answers):
            open_incident(
                stores.control,
                auth_key(name),
                f"{platform.service_name} refused our credentials during an availability check.",
            )
        elif platform.service_name:
            _note_answers(stores.control, f"{CHECKS_UNANSWERED}:{name}", platform.service_name, answers)
        verdicts += answers
    return verdicts


def _note_answers(control: Connection, key: str, service: str, answers: list[Verdict]) -> None:
    """Unanswered checks leave a run green, and dead links in search."""
    if any(verdict.state != "unknown" for verdict in answers):
        key_values.forget(control, key)
        close_incident(control, key)
    elif not key_values.recall(control, key):
        key_values.note(control, key)
    elif (hours := key_values.age(control, key) / 3600) >= _PATIENCE_HOURS:
        open_incident(control, key, f"{service} has answered no check for {hours:.0f} hours: {answers[0].reason}")
