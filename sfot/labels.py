"""Read the `labels.tsv` of a folder of stills. docs/reference/profiles.md describes it."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from sfot.errors import ErrorKind, SfotError
from sfot.records import NameState, Rank
from sfot.text import read_lines

MAX_LABELS_BYTES = 10_000_000
LABELS = "labels.tsv"
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".bmp"}
_COLUMNS = ["file", "rank", "name", "state"]


@dataclass(frozen=True)
class Label:
    name: str | None
    state: str
    rank: str | None  # None where it is not known


def read_labels(folder: Path) -> dict[Path, Label | None]:
    """Every image of the folder. One that has no label shows no plate."""
    try:
        images = sorted(path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)
    except OSError as error:
        raise SfotError(ErrorKind.USAGE, f"cannot read {error.filename}: {error.strerror}") from None
    lines = read_lines(folder / LABELS, MAX_LABELS_BYTES)
    if not images:
        raise SfotError(ErrorKind.USAGE, f"{folder} holds no images")
    by_name = {path.stem: path for path in images} | {path.name: path for path in images}
    labels: dict[Path, Label | None] = dict.fromkeys(images)
    columns = _COLUMNS
    for number, line in enumerate(lines, 1):
        try:
            if not (cells := _cells(line)):
                continue
            if "rank" in map(str.lower, cells) and not by_name.keys() & cells:
                columns = _header(cells)
            else:
                path, label = _parse(cells, columns, by_name)
                labels[path] = label
        except (ValueError, csv.Error) as error:
            raise SfotError(ErrorKind.USAGE, f"{folder / LABELS}, line {number}: {error}") from None
    return labels


def _cells(line: str) -> list[str]:
    if line.startswith(("#", '"#')):
        return []
    (row,) = csv.reader([line.rstrip()], delimiter="\t" if "\t" in line else " ", skipinitialspace=True)
    return [cell.strip() for cell in row] if any(row) else []


def _header(cells: list[str]) -> list[str]:
    """Our columns may come in any order. The first of another name, such as `image`, is taken for the file."""
    columns = [cell.lower() for cell in cells]
    others = [name for name in columns if name not in _COLUMNS]
    if others and "file" not in columns:
        columns[columns.index(others.pop(0))] = "file"
    if "file" not in columns or (others and "name" not in columns):
        raise ValueError(f"call the columns {', '.join(_COLUMNS)}")
    return columns


def _parse(cells: list[str], columns: list[str], images: dict[str, Path]) -> tuple[Path, Label]:
    if len(cells) < 2 or any(cells[len(columns) :]):
        raise ValueError("write FILE, RANK and optionally NAME and STATE, with tabs between")
    row = dict(zip(columns, cells, strict=False))
    file, rank, name, state = (row.get(column, "") for column in _COLUMNS)
    if file not in images:
        raise ValueError(f"there is no image {file!r}")
    rank, state = rank.lower(), state.lower() or ("masked" if set(name) == {"*"} else "complete")
    for value, allowed in ((rank, get_args(Rank)), (state, get_args(NameState))):
        if value and value not in allowed:
            raise ValueError(f"{value!r} is not one of {', '.join(allowed)}")
    return images[file], Label(
        name or images[file].stem if state in ("complete", "partial") else None, state, rank or None
    )
