"""Notice a platform that has stopped answering. Such checks leave a run green, and dead links in search."""

from collections.abc import Sequence

from bazaarghost_dagster.pipeline.availability.probes import Verdict, VideoRef
from bazaarghost_dagster.pipeline.health.kinds import CHECKS_UNANSWERED
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.incidents import close_incident, open_incident
from bazaarghost_dagster.stores.postgres.connection import Connection

_PATIENCE_HOURS = 3
# HLS links are left out: each has a host of its own, which may be gone for good.
_PLATFORMS = {"twitch": "Twitch", "youtube": "YouTube"}


def note_answers(control: Connection, videos: Sequence[VideoRef], verdicts: Sequence[Verdict]) -> None:
    for platform, title in _PLATFORMS.items():
        key = f"{CHECKS_UNANSWERED}:{platform}"
        asked = [verdict for video, verdict in zip(videos, verdicts, strict=True) if video.platform == platform]
        if any(verdict.state != "unknown" for verdict in asked):
            key_values.forget(control, key)
            close_incident(control, key)
        # Refused credentials have an incident of their own.
        elif asked and not any(verdict.auth_failed for verdict in asked):
            if not key_values.recall(control, key):
                key_values.note(control, key)
            elif (hours := key_values.age(control, key) / 3600) >= _PATIENCE_HOURS:
                open_incident(control, key, f"{title} has answered no check for {hours:.0f} hours: {asked[0].reason}")
