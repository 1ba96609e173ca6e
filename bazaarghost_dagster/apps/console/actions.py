"""What the buttons do. Each only records a decision; the daemon does the work."""

from starlette.routing import Route

from bazaarghost_dagster.apps.console import moderation, steering
from bazaarghost_dagster.apps.console.forms import Fields, Forms, Notice
from bazaarghost_dagster.apps.console.previews import Previews
from bazaarghost_dagster.apps.console.remedies import remedy_for
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.catalog import added, skipping, vetting
from bazaarghost_dagster.pipeline.catalog.preview import saved_preview
from bazaarghost_dagster.pipeline.health.loose_ends import loose_ends
from bazaarghost_dagster.pipeline.health.problems import current_problems
from bazaarghost_dagster.pipeline.scanning.backlog import outdated, requeue
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import (
    backfills,
    channels,
    chunks,
    ops_views,
    outbox,
    streamers,
)
from sfot.media.address import parse_source

_MAX_URL_BYTES = 2000  # the URL is a primary key, and Postgres limits the size of an index entry


def action_routes(forms: Forms, previews: Previews) -> list[Route]:
    def preview(stores: Stores, fields: Fields) -> Notice:
        previews.start(vetting.known_streamer(stores.control, fields["streamer"]).streamer_id)
        return Notice("The preview has started. It takes about a minute, and appears below.", is_fleeting=True)

    own = (find, preview, vet, unvet, skip, rescan, rerun, retry, resend, backfill, drop, mend)
    actions = (*own, *moderation.ACTIONS, *steering.ACTIONS)
    return [forms.route(f"/actions/{action.__name__}", action) for action in actions]


def find(stores: Stores, fields: Fields) -> Notice:
    found, list_url = vetting.resolve_one(stores, fields["channel"])
    if list_url and not found.vetted_at:
        channels.follow(stores.control, found.streamer_id, list_url, alone=True)
    return Notice(f"Found {found.display_name}.", page=f"/streamers/{found.streamer_id}")


def vet(stores: Stores, fields: Fields) -> Notice:
    streamer = vetting.known_streamer(stores.control, fields["streamer"])
    preview = saved_preview(stores.home, streamer.streamer_id)
    chosen = {"built-in": {}, "previewed": preview.profile if preview else None}.get(fields["profile"])
    return Notice(vetting.approve(stores, streamer, profile=chosen))


def unvet(stores: Stores, fields: Fields) -> Notice:
    streamer = vetting.known_streamer(stores.control, fields["streamer"])
    streamers.unvet(stores.control, streamer.streamer_id)
    return Notice(f"{streamer.display_name} is no longer scanned. Their matchups stay searchable.")


def skip(stores: Stores, fields: Fields) -> Notice:
    streamer, allowed = vetting.known_streamer(stores.control, fields["streamer"]), fields["setting"] == "on"
    skipping.allow(stores.control, streamer.streamer_id, allowed=allowed)
    return Notice("Skipping is on again." if allowed else "Skipping is off, and what was skipped is queued.")


def rescan(stores: Stores, fields: Fields) -> Notice:
    theirs = chunks.Selection([vetting.known_streamer(stores.control, fields["streamer"]).streamer_id])
    if not (keys := [chunk.chunk_key for chunk in outdated(stores.home, chunks.select(stores.control, theirs))]):
        return Notice("Every chunk was read with the current profile and worker.")
    return Notice(f"Queued {counted(requeue(stores.control, keys), 'chunk')} that another profile or worker read.")


def rerun(stores: Stores, fields: Fields) -> Notice:
    key = fields["chunk"]
    if not (found := chunks.named(stores.control, [key])):
        raise BadInput(f"There is no chunk {key[:80]!r}.")
    if not found[0].is_permitted:
        raise BadInput(f"{key} would never run: its streamer is unvetted or hidden.")
    if not requeue(stores.control, [key]):
        raise BadInput(f"A run holds {key} already.")
    return Notice(f"Queued {key}. Its matchups stay until the new scan replaces them.")


def retry(stores: Stores, fields: Fields) -> Notice:
    queued = requeue(stores.control, ops_views.failing_chunk_keys(stores.control))
    return Notice(f"Queued {counted(queued, 'chunk')} with fresh attempts.")


def resend(stores: Stores, fields: Fields) -> Notice:
    return Notice(f"{counted(outbox.retry_now(stores.control), 'notification')} will be tried again now.")


def backfill(stores: Stores, fields: Fields) -> Notice:
    # No paths: access to the console must not give access to this machine's files.
    if not fields["url"].strip().lower().startswith(("http://", "https://")):
        raise BadInput("Give the http:// or https:// address of a Twitch VOD, a YouTube video or an HLS playlist.")
    if len(fields["url"].encode(errors="replace")) > _MAX_URL_BYTES:
        raise BadInput(f"An address may be {_MAX_URL_BYTES:,} bytes long at most.")
    address = parse_source(fields["url"])
    backfills.request(stores.control, address.location, added.vod_id_of(stores, address))
    return Notice(f"Asked for {address.location}.")


def drop(stores: Stores, fields: Fields) -> Notice:
    backfills.drop(stores.control, fields["url"])
    return Notice("It is off the list.")


def mend(stores: Stores, fields: Fields) -> Notice:
    key = fields["problem"]
    if key not in [each.key for each in (*current_problems(stores.control), *loose_ends(stores.control))]:
        return Notice("That problem has ended.")
    if not (remedy := remedy_for(key)) or not remedy.act:
        raise BadInput("No button can mend that.")
    remedy.act(stores.control, key)
    return Notice("Asked for. The problem leaves the overview once it is mended.", is_fleeting=True)
