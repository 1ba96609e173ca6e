"""Scores the worker on a folder of labelled stills. docs/reference/profiles.md describes the folder."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_args

from sfot.errors import ErrorKind, SfotError
from sfot.records import Detection, NameState, Rank
from sfot.text import read_text
from sfot.vision.stills import StillReader, load_picture
from sfot.vision.verdict import SURE

MAX_LABELS_BYTES = 100_000_000
LABELS = "labels.tsv"
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".bmp"}


@dataclass(frozen=True)
class Label:
    name: str | None
    state: str
    rank: str

    def name_matches(self, found: Detection) -> bool:
        return found.state == self.state and same_name(self.name, found.name, covered=self.state == "partial")


def same_name(visible: str | None, read: str | None, *, covered: bool) -> bool:
    """At a cover's edge, one letter may be left out or added."""
    if covered and visible and read:
        return read in (visible, visible[:-1]) or read[:-1] == visible
    return read == visible


def evaluate(folder: Path, reader: StillReader) -> Iterator[dict[str, Any]]:
    """Yield a line for each image that was read wrongly, then the totals."""
    labels = read_labels(folder)
    pairs: list[tuple[Label, Detection]] = []
    invented: list[Detection] = []
    for path, label in labels.items():
        found = reader.read(load_picture(path))
        if label and found:
            pairs.append((label, found))
        elif found:
            invented.append(found)
        right = (label.name_matches(found) and label.rank == found.rank) if label and found else not (label or found)
        if not right:
            seen = found and {key: getattr(found, key) for key in ("name", "state", "rank", "confidence")}
            yield {"type": "mistake", "file": path.name, "expected": label and asdict(label), "found": seen}

    plates = [label for label in labels.values() if label]
    complete = sum(label.state == "complete" for label in plates)
    named = [label.state == "complete" for label, found in pairs if label.name_matches(found)]
    wrong = invented + [found for label, found in pairs if not label.name_matches(found)]
    yield {
        "type": "evaluation",
        "images": len(labels),
        "plates": len(plates),
        "recall": _share(len(pairs), len(plates)),
        "precision": _share(len(pairs), len(pairs) + len(invented)),
        "names_exact": _share(named.count(True), complete),
        "covered_or_masked_right": _share(named.count(False), len(plates) - complete),
        "ranks_right": _share(sum(label.rank == found.rank for label, found in pairs), len(pairs)),
        "wrong_but_sure": sum(found.state == "complete" and found.confidence >= SURE for found in wrong),
    }


def read_labels(folder: Path) -> dict[Path, Label | None]:
    """Every image of the folder. One that has no label shows no plate."""
    try:
        images = sorted(path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)
    except OSError as error:
        raise SfotError(ErrorKind.USAGE, f"cannot read {error.filename}: {error.strerror}") from None
    lines = read_text(folder / LABELS, MAX_LABELS_BYTES).splitlines()
    if not images:
        raise SfotError(ErrorKind.USAGE, f"{folder} holds no images")
    by_name = {path.stem: path for path in images} | {path.name: path for path in images}
    labels: dict[Path, Label | None] = dict.fromkeys(images)
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.startswith("#"):
            try:
                path, label = _parse(line, by_name)
            except ValueError as error:
                raise SfotError(ErrorKind.USAGE, f"{folder / LABELS}, line {number}: {error}") from None
            labels[path] = label
    return labels


def _parse(line: str, images: dict[str, Path]) -> tuple[Path, Label]:
    cells = [cell.strip() for cell in line.rstrip().split("\t" if "\t" in line else None)]
    if not 2 <= len(cells) <= 4:
        raise ValueError("write FILE, RANK and optionally NAME and STATE, with tabs between")
    file, rank, name, state = cells + [""] * (4 - len(cells))
    if file not in images:
        raise ValueError(f"there is no image {file!r}")
    state = state or ("masked" if set(name) == {"*"} else "complete")
    for value, allowed in ((rank, get_args(Rank)), (state, get_args(NameState))):
        if value not in allowed:
            raise ValueError(f"{value!r} is not one of {', '.join(allowed)}")
    return images[file], Label(name or images[file].stem if state in ("complete", "partial") else None, state, rank)


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
