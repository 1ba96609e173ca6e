"""Streamers whose previews are made already."""

import json
from dataclasses import asdict

from bazaarghost_dagster.pipeline.catalog import vetting
from bazaarghost_dagster.pipeline.catalog.saved_previews import Preview
from bazaarghost_dagster.stores.control import previews
from sfot.samples import Judgement, Verdict
from tests.support.ops import ago


def previewed(index, login, verdict=Verdict.READS_WELL, vods=1, names=("Marrow", "Quillon")):
    """Each VOD has an hour of the game, a day before the last, and costs 36 MB. With no verdict, only discovered."""
    channel = index.twitch.add_channel(login)
    vetting.resolve(index.stores, [login])
    if verdict:
        hours = [(ago(days=day, hours=1), 3600) for day in range(vods)]
        previews.record(index.control, channel.id, Judgement(verdict, "For a reason."), hours, 10_000 if vods else None)
    if verdict and vods:
        plates = [{"time": 9, "name": name, "state": "complete", "rank": "gold", "confidence": 1} for name in names]
        saved = Preview("https://www.twitch.tv/videos/1", 0, 3600, plates, None, None)
        (index.home.folder(f"previews/{channel.id}") / "preview.json").write_text(json.dumps(asdict(saved)))
    return channel.id
