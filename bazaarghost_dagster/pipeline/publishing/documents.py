"""What the search database should hold for each VOD, in the shape that `publish_vods` takes."""

import hashlib
import json
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.platforms.settings import watch_url
from bazaarghost_dagster.stores.lake.public import PublicVod, public_vods
from bazaarghost_dagster.stores.lake.warehouse import Session
from bazaarghost_dagster.stores.search.published import summary

Document = dict[str, Any]

# A check that changes nothing else is published only this often, as it means sending the whole VOD. With daily checks
# the date shown is then under the eight days at which the site asks for another, and every weekly check counts.
_RESEND_AFTER = timedelta(days=6)


@dataclass(frozen=True)
class Wanted:
    video: Document  # without its matchups
    source: PublicVod

    @property
    def summary(self) -> str:
        return summary(self.video["digest"], len(self.source.readings))

    def document(self) -> Document:
        return self.video | {"matchups": json.loads(self.source.matchups_json)}


def wanted_vods(home: Home, session: Session) -> dict[str, Wanted]:
    return {vod.vod_id: Wanted(_video(home, vod), vod) for vod in public_vods(session)}


def _video(home: Home, vod: PublicVod) -> Document:
    streamer = {"id": vod.streamer_id, "login": vod.login, "display_name": vod.display_name}
    document = {
        "id": vod.vod_id,
        "platform": vod.platform,
        "url": watch_url(home, vod.platform, vod.source),
        "title": vod.title,
        "duration": vod.duration,
        "confirmed": vod.availability == "available",
        "live": vod.is_recording,
        "streamer": {**streamer, "avatar_url": vod.avatar_url} if vod.login else None,
        "started_at": vod.started_at.isoformat(),
        "expires_at": vod.expires_at and vod.expires_at.isoformat(),
    }
    checked_at = vod.confirmed_at
    period = checked_at and (checked_at - vod.started_at) // _RESEND_AFTER
    digest = hashlib.sha256(
        f"{json.dumps([document, period], sort_keys=True)}{vod.matchups_json}".encode()
    ).hexdigest()[:16]
    return {**document, "checked_at": checked_at and checked_at.isoformat(), "digest": digest}
