"""Scores the worker on a folder of labelled stills."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sfot.labels import Label
from sfot.records import Detection
from sfot.vision.stills import StillReader, load_picture
from sfot.vision.verdict import SURE


def same_name(visible: str | None, read: str | None, *, covered: bool) -> bool:
    """At a cover's edge, one letter may be left out or added."""
    if covered and visible and read:
        return read in (visible, visible[:-1]) or read[:-1] == visible
    return read == visible


def evaluate(labels: Mapping[Path, Label | None], reader: StillReader) -> Iterator[dict[str, Any]]:
    """Yield a line for each image that was read wrongly, then the totals."""
    pairs: list[tuple[Label, Detection]] = []
    invented: list[Detection] = []
    for path, label in labels.items():
        found = reader.read(load_picture(path))
        if label and found:
            pairs.append((label, found))
        elif found:
            invented.append(found)
        right = (
            (_name_matches(label, found) and label.rank in (found.rank, None))
            if label and found
            else not (label or found)
        )
        if not right:
            seen = found and {key: getattr(found, key) for key in ("name", "state", "rank", "confidence")}
            yield {"type": "mistake", "file": path.name, "expected": label and asdict(label), "found": seen}

    plates = [label for label in labels.values() if label]
    complete = sum(label.state == "complete" for label in plates)
    named = [label.state == "complete" for label, found in pairs if _name_matches(label, found)]
    ranked = [label.rank == found.rank for label, found in pairs if label.rank]
    wrong = invented + [found for label, found in pairs if not _name_matches(label, found)]
    yield {
        "type": "evaluation",
        "images": len(labels),
        "plates": len(plates),
        "recall": _share(len(pairs), len(plates)),
        "precision": _share(len(pairs), len(pairs) + len(invented)),
        "names_exact": _share(named.count(True), complete),
        "covered_or_masked_right": _share(named.count(False), len(plates) - complete),
        "ranks_right": _share(sum(ranked), len(ranked)),
        "wrong_but_sure": sum(found.state == "complete" and found.confidence >= SURE for found in wrong),
    }


def _name_matches(label: Label, found: Detection) -> bool:
    return found.state == label.state and same_name(label.name, found.name, covered=label.state == "partial")


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
