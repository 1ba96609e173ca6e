"""Do what a visitor has asked for, on the operator's word."""

from urllib.parse import parse_qs, urlsplit

from bazaarghost_dagster.base.errors import BadInput, TransientError
from bazaarghost_dagster.pipeline.catalog import vetting
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.scanning.backfilling import backfill_video
from bazaarghost_dagster.pipeline.scanning.backlog import requeue
from bazaarghost_dagster.platforms.registry import WITH_CHANNELS
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, reports
from sfot.media.address import parse_source
from sfot.times import parse_time

# The link may be to any moment of the fight.
_BEFORE_SECONDS, _AFTER_SECONDS = 180, 60


def grant(stores: Stores, request: reports.Report) -> str:
    """Returns what was done, in a sentence. A request that fails stays open. A player's hide is confirmed apart."""
    act = {"remove_channel": _hide_streamer, "add_channel": _vet, "missing_fight": _scan}
    done = act[request.kind](stores, request.subject)
    reports.delete_requests(stores.control, request.kind, request.subject)
    return done


def _hide_streamer(stores: Stores, channel: str) -> str:
    try:
        streamer = vetting.known_streamer(stores.control, channel)
    except BadInput:
        streamer, _ = vetting.resolve_one(stores, channel)
    moderation.set_streamer_hidden(stores, streamer.streamer_id, True)
    return f"{streamer.display_name} is hidden and unvetted."


def _vet(stores: Stores, channel: str) -> str:
    streamer, list_url = vetting.resolve_one(stores, channel)
    if streamer.vetted_at:
        return f"{streamer.display_name} was vetted already."
    return vetting.approve(stores, streamer, list_url)


def _scan(stores: Stores, link: str) -> str:
    address = parse_source(link)
    if address.platform not in WITH_CHANNELS or not (times := parse_qs(urlsplit(link).query).get("t")):
        raise BadInput("That is not a link to a moment on Twitch or YouTube.")
    try:
        second = int(parse_time(times[0]))
    except ValueError:
        raise BadInput(f"{times[0][:20]!r} in that link is not a time.") from None
    around = max(second - _BEFORE_SECONDS, 0), second + _AFTER_SECONDS
    planned = backfill_video(stores, address.location, *around).covered
    chunks.require_audit(stores.control, keys := chunks.keys_of(planned))
    if requeue(stores.control, keys) < len(keys):
        raise TransientError("That part is being scanned just now. Press again in a few minutes.")
    return "The minutes around that moment are queued, to be scanned with nothing skipped."
