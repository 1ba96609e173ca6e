"""What the search database should hold for each VOD, in the shape that `publish_vods` takes."""

import hashlib
import json
from datetime import timedelta
from typing import Any

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.platforms.registry import platform_named
from bazaarghost_dagster.stores.lake.public import PublicVod, public_vods
from bazaarghost_dagster.stores.lake.warehouse import Session

Document = dict[str, Any]

# A check that changes nothing else is published only this often, as it means sending the whole VOD. With daily checks
# the date shown is then under the eight days at which the site asks for another, and every weekly check counts.
_RESEND_AFTER = timedelta(days=6)


def vod_documents(home: Home, session: Session) -> dict[str, Document]:
    return {vod.vod_id: _document(home, vod) for vod in public_vods(session)}


def _document(home: Home, vod: PublicVod) -> Document:
    streamer = {"id": vod.streamer_id, "login": vod.login, "display_name": vod.display_name}
    document = {
        "id": vod.vod_id,
        "platform": vod.platform,
        "url": platform_named(home, vod.platform).watch_url(vod.source),
        "title": vod.title,
        "duration": vod.duration,
        "confirmed": vod.availability == "available",
        "live": vod.is_recording,
        "streamer": {**streamer, "avatar_url": vod.avatar_url} if vod.login else None,
        "matchups": vod.matchups,
        "started_at": vod.started_at.isoformat(),
        "expires_at": vod.expires_at and vod.expires_at.isoformat(),
    }
    checked_at = vod.confirmed_at
    period = checked_at and (checked_at - vod.started_at) // _RESEND_AFTER
    digest = hashlib.sha256(json.dumps([document, period], sort_keys=True).encode()).hexdigest()[:16]
    return {**document, "checked_at": checked_at and checked_at.isoformat(), "digest": digest}
