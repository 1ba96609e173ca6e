"""Sample a streamer's recent VOD, so that the operator can see whether their plates can be read."""

import json
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from bazaarghost_dagster.base.errors import BadInput, PermanentError
from bazaarghost_dagster.base.records import Span
from bazaarghost_dagster.base.wording import counted, percent
from bazaarghost_dagster.base.worker import call
from bazaarghost_dagster.pipeline.catalog import clients, shared_profile, skipping
from bazaarghost_dagster.pipeline.catalog.preview_worker import TIMEOUT_SECONDS, PreviewWorker
from bazaarghost_dagster.pipeline.catalog.profiles import Json
from bazaarghost_dagster.pipeline.catalog.saved_previews import (
    SHEET,
    Preview,
    save_preview,
    sheet_file,
    standing_proposal,
)
from bazaarghost_dagster.pipeline.catalog.survey import Choice, Survey, survey
from bazaarghost_dagster.platforms.registry import WITH_CHANNELS
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import channels, previews, streamers, waiting_work
from bazaarghost_dagster.stores.control.streamers import StreamerState
from sfot.profiles import in_force, utc_day
from sfot.records import Task
from sfot.samples import Judgement, Sample

DEFAULT_MINUTES = 20
_PLATE_FIELDS = ("time", "name", "state", "rank", "confidence", "evidence")
_SAME_PLATE_SECONDS = 5


def make_preview(
    stores: Stores, streamer_id: str, minutes: int = DEFAULT_MINUTES, list_url: str | None = None
) -> Preview:
    """The thorough kind, which the operator asks for: it proposes a profile, and audits skipping.

    The result is saved, so that vetting can store the profile that the operator saw.
    """
    (streamer,) = streamers.find(stores.control, ids=[streamer_id])
    if streamer.hidden_at:
        raise BadInput(f"{streamer.login} asked to be hidden. See `bazaarghost hide streamer --undo`.")
    channel = channels.of(stores.control, streamer_id)
    with clients.using(stores.control, platform := WITH_CHANNELS[channel.platform](stores.home)):
        found = survey(platform, replace(channel, followed_lists=[list_url]) if list_url else channel, minutes * 60)
    if isinstance(chosen := found.choice, Judgement):
        previews.record(stores.control, streamer_id, chosen, found.game_seconds)
        raise PermanentError(chosen.reason)
    # From the middle: streams open with a waiting screen.
    start = max(chosen.span.start, (chosen.span.start + chosen.span.end - minutes * 60) // 2)
    chosen = replace(chosen, span=Span(start, min(chosen.span.end, start + minutes * 60)))
    calibration, sheet = _calibrate(stores, _task(stores, streamer_id, chosen, None))
    proposed = calibration["profile"] and shared_profile.own_part(stores, calibration["profile"], chosen.vod.started_at)
    with closing(PreviewWorker(stores.home)) as worker:
        sample = worker.sample(replace(_task(stores, streamer_id, chosen, proposed), skipping="audit"))
    skipping.review(stores.control, streamer_id, streamer.login, sample.result)
    preview = _preview_of(chosen, sample, proposed)
    # The contact sheet pictures these too, and a hide must know of them.
    only_on_sheet = [
        plate
        for plate in calibration["plates"]
        if not any(abs(plate["time"] - each.time) <= _SAME_PLATE_SECONDS for each in sample.detections)
    ]
    preview = replace(
        preview,
        plates=sorted(preview.plates + only_on_sheet, key=lambda plate: plate["time"]),
        contact_sheet=str(sheet_file(stores.home, streamer_id)) if proposed else None,
        clock=_what_the_clock_gave(sample),
    )
    preview = _store(stores, streamer_id, found, preview, sample, sheet)
    waiting_work.announce(stores.control, f"Streamer {streamer_id} was previewed.", "previews")
    return preview


def make_quick_preview(stores: Stores, streamer: StreamerState, found: Survey, worker: PreviewWorker) -> Judgement:
    """The kind that is made in the background: it stops as soon as its verdict is sure."""
    streamer_id = streamer.streamer_id
    if isinstance(chosen := found.choice, Judgement):
        previews.record(stores.control, streamer_id, chosen, found.game_seconds)
        return chosen
    # Vetting would store the profile that an earlier preview proposed, so the verdict must be about that one.
    proposed = standing_proposal(stores, streamer)
    sample = worker.sample(_task(stores, streamer_id, chosen, proposed))
    _store(stores, streamer_id, found, _preview_of(chosen, sample, proposed), sample)
    return sample.judgement()


def _calibrate(stores: Stores, task: Task) -> tuple[Any, bytes]:
    """What it printed, and its contact sheet, which may not be shown until the hides have been applied."""
    with tempfile.TemporaryDirectory() as folder:
        (profile := Path(folder, "in-force.json")).write_text(json.dumps(task.profile))
        options = [f"--start={task.start}", f"--end={task.end}", f"--profile={profile}", f"--out={folder}"]
        printed = call(stores.home, ["calibrate", task.source, *options], TIMEOUT_SECONDS)
        return json.loads(printed.splitlines()[-1]), Path(folder, SHEET).read_bytes()


def _task(stores: Stores, streamer_id: str, chosen: Choice, proposed: Json | None) -> Task:
    vod, (start, end) = chosen.vod, chosen.span
    own = proposed or in_force(streamers.profile_of(stores.control, streamer_id), utc_day(vod.started_at))
    profile, recorded_at = shared_profile.combined(stores, own, vod.started_at), vod.started_at.isoformat()
    return Task(id=streamer_id, source=vod.source, start=start, end=end, profile=profile, recorded_at=recorded_at)


def _preview_of(chosen: Choice, sample: Sample, proposed: Json | None) -> Preview:
    return Preview(
        chosen.vod.source,
        *chosen.span,
        plates=[{name: getattr(found, name) for name in _PLATE_FIELDS} for found in sample.detections],
        profile=proposed,
        contact_sheet=None,
        cost_warning=chosen.cost_warning,
        started_at=chosen.vod.started_at.isoformat(),
        frames=sorted({frame.time for frame in sample.frames}),
    )


def _what_the_clock_gave(sample: Sample) -> str | None:
    if not sample.detections:
        return None
    known = sum(bool(found.winner) for found in sample.detections)
    told = f"The game's clock told who won {known} of {counted(len(sample.detections), 'fight')}."
    if sample.result.skipping == "off":
        return told
    if sample.result.skipping_would_miss:
        return f"{told} Skipping would have missed a matchup, so it is off for this channel."
    return f"{told} It lets {percent(sample.result.skipped_seconds / sample.seconds)} of the video be skipped."


def _store(
    stores: Stores, streamer_id: str, found: Survey, preview: Preview, sample: Sample, sheet: bytes = b""
) -> Preview:
    """The files come first, so that no verdict is without its pictures."""
    preview = save_preview(stores, streamer_id, preview, sheet, sample.frames)
    rate = sample.result.fetched_bytes / sample.seconds if sample.seconds else None
    previews.record(stores.control, streamer_id, sample.judgement(), found.game_seconds, rate)
    return preview
