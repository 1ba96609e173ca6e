"""What the search database should hold for each VOD, in the shape that `publish_vods` takes."""

import hashlib
import json
from collections import defaultdict
from datetime import timedelta

from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores.lake.store import Row, Session, fetch

# A check that changes nothing else is published only this often, as it means sending the whole VOD. With daily checks
# the date shown is then under the eight days at which the site asks for another, and every weekly check counts.
_RESEND_AFTER = timedelta(days=6)
# A VOD is listed once part of it is scanned, or while it is being indexed live.
_PUBLIC_VODS = """
    select * from vod_status
    where is_public and (vod_id in (select vod_id from stg_scans) or is_recording and bazaar_presence = 'confirmed')
    order by vod_id
"""
_MATCHUPS = "select vod_id, slot, time, name, state, rank, confidence from searchable_matchups order by vod_id, slot"


def vod_documents(session: Session, twitch: TwitchSettings) -> list[Row]:
    matchups = defaultdict(list)
    for matchup in fetch(session, _MATCHUPS):
        matchups[matchup.pop("vod_id")].append(matchup)
    return [_document(vod, matchups[vod["vod_id"]], twitch) for vod in fetch(session, _PUBLIC_VODS)]


def _document(vod: Row, matchups: list[Row], twitch: TwitchSettings) -> Row:
    streamer = {name: vod[name] for name in ("login", "display_name", "avatar_url")}
    document = {
        "id": vod["vod_id"],
        "platform": vod["platform"],
        "url": twitch.url(vod["source"]) if vod["platform"] == "twitch" else vod["source"],
        "title": vod["title"] and vod["title"].replace("\0", ""),  # which Postgres cannot store
        "duration": vod["duration"],
        "confirmed": vod["availability"] == "available",
        "live": vod["is_recording"],
        "streamer": {"id": vod["streamer_id"], **streamer} if vod["login"] else None,
        "matchups": matchups,
        "started_at": vod["started_at"].isoformat(),
        "expires_at": vod["expires_at"] and vod["expires_at"].isoformat(),
    }
    checked_at = vod["confirmed_at"]
    period = checked_at and (checked_at - vod["started_at"]) // _RESEND_AFTER
    digest = hashlib.sha256(json.dumps([document, period], sort_keys=True).encode()).hexdigest()[:16]
    return {**document, "checked_at": checked_at and checked_at.isoformat(), "digest": digest}
