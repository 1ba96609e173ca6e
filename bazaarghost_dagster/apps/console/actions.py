"""What the buttons about the backlog and problems do. Each only parses its form and words the outcome."""

from bazaarghost_dagster.apps.console.forms import Fields, Notice
from bazaarghost_dagster.apps.console.remedies import remedy_for, retry_failing
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.health.problems import current_problems, loose_ends
from bazaarghost_dagster.pipeline.notifying import delivery
from bazaarghost_dagster.pipeline.scanning import backfilling, backlog, rescans, steering
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import waiting_work
from bazaarghost_dagster.stores.control.rescans import held_vod_ids

_MAX_URL_BYTES = 2000  # the URL is in a primary key, and Postgres limits the size of an index entry


def decide_rescan(stores: Stores, fields: Fields) -> Notice:
    if not (vod_ids := held_vod_ids(stores.control, fields["subject"])):
        raise BadInput("That rescan has been decided.")
    changes = rescans.decide(stores, vod_ids, accept=bool(fields["accept"]))
    return Notice(f"Accepted: {changes}." if fields["accept"] else "Discarded. The earlier results stay.")


def rerun(stores: Stores, fields: Fields) -> Notice:
    backlog.rerun(stores.control, fields["chunk"])
    return Notice(f"Queued {fields['chunk']}. Its matchups stay until the new scan replaces them.")


def retry(stores: Stores, _: Fields) -> Notice:
    return Notice(f"Queued {counted(retry_failing(stores.control), 'chunk')} with fresh attempts.")


def resend(stores: Stores, _: Fields) -> Notice:
    return Notice(f"{counted(delivery.resend(stores.control), 'notification')} will be tried again now.")


def backfill(stores: Stores, fields: Fields) -> Notice:
    # No paths: access to the console must not give access to this machine's files.
    if not fields["url"].strip().lower().startswith(("http://", "https://")):
        raise BadInput("Give the http:// or https:// address of a Twitch VOD, a YouTube video or an HLS playlist.")
    if len(fields["url"].encode(errors="replace")) > _MAX_URL_BYTES:
        raise BadInput(f"An address may be {_MAX_URL_BYTES:,} bytes long at most.")
    return Notice(f"Asked for {backfilling.ask_for_video(stores, fields['url'])}.")


def drop(stores: Stores, fields: Fields) -> Notice:
    waiting_work.drop(stores.control, "video", fields["url"])
    return Notice("It is off the list.")


def mend(stores: Stores, fields: Fields) -> Notice:
    key = fields["problem"]
    if key not in [each.key for each in (*current_problems(stores.control), *loose_ends(stores.control))]:
        return Notice("That problem has ended.")
    if not (remedy := remedy_for(key)) or not remedy.act:
        raise BadInput("No button can mend that.")
    remedy.act(stores.control, key)
    return Notice("Asked for. The problem leaves the overview once it is mended.", is_fleeting=True)


def pause(stores: Stores, _: Fields) -> Notice:
    return Notice(steering.set_paused(stores.control, True))


def resume(stores: Stores, _: Fields) -> Notice:
    return Notice(steering.set_paused(stores.control, False))
