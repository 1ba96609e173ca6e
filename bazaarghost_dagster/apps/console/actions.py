"""What the buttons do. Each only records a decision; the daemon does the work."""

import re
from collections.abc import Mapping

from starlette.routing import Route

from bazaarghost_dagster.apps.console.forms import Forms, Notice
from bazaarghost_dagster.apps.console.previews import Previews
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.catalog import vetting
from bazaarghost_dagster.pipeline.catalog.preview import saved_preview
from bazaarghost_dagster.pipeline.health.backfills import request_backfill
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.scanning.backlog import Selection, requeue, selected_chunks
from bazaarghost_dagster.platforms.twitch.links import parse_channel
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.postgres.connection import Row

Fields = Mapping[str, str]


class Actions:
    def __init__(self, forms: Forms, previews: Previews) -> None:
        self._forms, self._previews = forms, previews

    def routes(self) -> list[Route]:
        actions = {
            "find": _find,
            "preview": self._preview,
            "vet": _vet,
            "unvet": _unvet,
            "rescan": _rescan,
            "rerun": _rerun,
            "retry": _retry,
            "backfill": _backfill,
            "accept": _accept,
            "correct": _correct,
            "dismiss": _dismiss,
        }
        return [self._forms.route(f"/actions/{name}", action) for name, action in actions.items()]

    def _preview(self, stores: Stores, fields: Fields) -> Notice:
        self._previews.start(_streamer(stores, fields)["streamer_id"])
        return Notice("The preview has started. It takes about a minute, and appears below.")


def _streamer(stores: Stores, fields: Fields) -> Row:
    return vetting.known_streamer(stores.control, fields.get("streamer", ""))


def _find(stores: Stores, fields: Fields) -> Notice:
    login = parse_channel(fields.get("channel", ""))
    if found := vetting.resolve(stores, [login]).get(login):
        return Notice(f"Found {found['display_name']}.", page=f"/streamers/{found['streamer_id']}")
    if stores.home.settings(TwitchSettings).has_credentials:
        raise BadInput(f"Twitch has no channel called {login}.")
    raise BadInput(f"Looking up {login} needs TWITCH_CLIENT_ID and TWITCH_CLIENT_SECRET.")


def _vet(stores: Stores, fields: Fields) -> Notice:
    streamer = _streamer(stores, fields)
    preview = saved_preview(stores.home, streamer["streamer_id"])
    profile = {} if fields.get("profile") == "built-in" else preview.profile if preview else None
    vetting.vet(stores.control, streamer["streamer_id"], profile)
    return Notice(f"{streamer['display_name']} is vetted{', with the profile of the preview' if profile else ''}.")


def _unvet(stores: Stores, fields: Fields) -> Notice:
    streamer = _streamer(stores, fields)
    vetting.unvet(stores.control, streamer["streamer_id"])
    return Notice(f"{streamer['display_name']} is no longer scanned. Their matchups stay searchable.")


def _rescan(stores: Stores, fields: Fields) -> Notice:
    chunks = selected_chunks(stores.control, Selection(streamer_ids=[_streamer(stores, fields)["streamer_id"]]))
    keys = [each["chunk_key"] for each in chunks if each["scanned_at"] and each["is_active"] and each["is_outdated"]]
    if not keys:
        return Notice("Every chunk was read with the current profile and worker.")
    return Notice(f"Queued {counted(requeue(stores.control, keys), 'chunk')} that another profile or worker read.")


def _rerun(stores: Stores, fields: Fields) -> Notice:
    control, key = stores.control, fields.get("chunk", "")
    with control.transaction():
        vod_id = scalar(control, "select vod_id from control.chunks where chunk_key = %s", [key])
        if vod_id is None:
            raise BadInput(f"There is no chunk {key[:80]!r}.")
        if not requeue(control, [key]):
            raise BadInput(f"A run holds {key} already.")
        if not scalar(control, "select true from control.active_vods where vod_id = %s", [vod_id]):
            raise BadInput(f"{key} would never run: its streamer is unvetted or hidden.")
    return Notice(f"Queued {key}. Its matchups stay until the new scan replaces them.")


def _retry(stores: Stores, _: Fields) -> Notice:
    keys = column(stores.control, "select chunk_key from ops.chunks where is_failing")
    return Notice(f"Queued {counted(requeue(stores.control, keys), 'chunk')} with fresh attempts.")


def _backfill(stores: Stores, fields: Fields) -> Notice:
    return Notice(f"Asked for {request_backfill(stores.control, fields.get('url', ''))}.")


def _report_id(fields: Fields) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", fields.get("report", "")):
        raise BadInput("That is not the number of a report.")
    return int(fields["report"])


def _accept(stores: Stores, fields: Fields) -> Notice:
    moderation.accept_report(stores, _report_id(fields))
    return Notice("Accepted. The site shows the new name after the next publication, usually within a minute.")


def _correct(stores: Stores, fields: Fields) -> Notice:
    """For a report whose suggestion is wrong too."""
    with stores.control.transaction():
        moderation.dismiss_report(stores, _report_id(fields))
        moderation.correct_name(stores, fields.get("matchup", ""), fields.get("name", ""))
    return Notice("Corrected. The site shows the new name after the next publication, usually within a minute.")


def _dismiss(stores: Stores, fields: Fields) -> Notice:
    moderation.dismiss_report(stores, _report_id(fields))
    return Notice("Dismissed.")
