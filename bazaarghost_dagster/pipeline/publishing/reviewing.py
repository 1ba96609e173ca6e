"""The operator's verdicts on plates, and the folder of labelled crops that they make."""

import csv
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import reviews
from bazaarghost_dagster.stores.control.reviews import Queue
from bazaarghost_dagster.stores.lake.reviews import ReviewedPlate, Verdict, readings, reviewed
from sfot.labels import LABELS

_CROPS_AT_A_TIME = 500


def review(stores: Stores, queue: Queue, matchup_id: str, shown: str, verdict: Verdict, name: str = "") -> None:
    """`shown` is the reading that the operator saw, and `name` the right one if it is corrected."""
    found = readings(stores, [moderation.split_id(matchup_id)])
    if not found or (found[0].read_name or "") != shown:
        raise BadInput("That plate has been rescanned, pruned or hidden since the page was loaded.")
    [plate] = found
    is_undecided = not (plate.earlier_name or plate.was_removed or plate.is_held)
    with stores.control.transaction():
        if not reviews.add(stores.control, queue, plate):
            raise BadInput("That plate has been reviewed already.")
        if verdict == "corrected":
            moderation.correct_name(stores, matchup_id, name)
        # A confirmed name is no longer doubtful, and no rescan may change it.
        elif verdict == "right" and plate.read_state == "complete" and is_undecided:
            moderation.correct_name(stores, matchup_id, shown)
        if verdict != "right" and plate.was_removed != (verdict == "removed"):
            moderation.set_removed(stores, matchup_id, verdict == "removed")


def undo_review(stores: Stores, queue: Queue, matchup_id: str) -> None:
    """The plate goes back into the queue. Its matchup is again as it was, unless a later decision has changed it."""
    control, (vod_id, slot) = stores.control, moderation.split_id(matchup_id)
    with control.transaction():
        is_overtaken = reviews.is_overtaken(control, queue, vod_id, slot)
        if not (undone := reviews.delete(control, queue, vod_id, slot)):
            raise BadInput("That plate has no verdict to undo.")
        if not is_overtaken:
            moderation.correct_name(stores, matchup_id, undone.earlier_name)
            moderation.set_removed(stores, matchup_id, undone.was_removed)


@dataclass
class Export:
    plates: int = 0
    non_plates: int = 0
    left_out: Counter[str] = field(default_factory=Counter)  # by reason


def export_reviewed(stores: Stores, folder: Path) -> Export:
    """As `sfot eval` and `training` take it. A crop with no line in the labels shows no plate."""
    latest = {plate.matchup_id: plate for plate in reversed(reviewed(stores))}
    outcome = Export(left_out=Counter(filter(None, map(_why_left_out, latest.values()))))
    if not (wanted := [plate for plate in latest.values() if not _why_left_out(plate)]):
        raise BadInput("There is no reviewed crop to export. The console's Accuracy page has the review queues.")
    labels = [["file", "rank", "name", "state"]]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise BadInput(f"{folder} is not empty, and any image in it would count. Give a new folder.")
        for some in in_batches(wanted, _CROPS_AT_A_TIME):
            jpegs = reviews.jpegs(stores.control, [(plate.vod_id, plate.slot, plate.queue) for plate in some])
            for plate, jpeg in zip(some, jpegs, strict=True):
                if jpeg is None:
                    continue
                (path := folder / f"{plate.matchup_id}.jpg").write_bytes(jpeg)
                if plate.verdict == "removed":
                    outcome.non_plates += 1
                else:
                    outcome.plates += 1
                    labels.append([path.name, plate.rank or "", plate.name or "", plate.state])
        # Last, so that a folder which was cut short cannot be used.
        with atomically(folder / LABELS) as temporary, temporary.open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(labels)
    except OSError as error:
        raise BadInput(f"Cannot write to {folder}: {error.strerror}.") from None
    return outcome


def _why_left_out(plate: ReviewedPlate) -> str | None:
    """A label must say what the crop itself shows."""
    if plate.is_hidden:
        return "of a hidden player, streamer or video"
    if plate.is_held:
        return "of a held name"
    if plate.verdict == "corrected" and plate.read_state in ("partial", "masked"):
        return "corrected to a name that the crop may not show in full"
    return None
