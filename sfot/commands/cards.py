"""`sfot cards`: turn catalogues of cards into the index that `sfot board` reads."""

import argparse
import json
from pathlib import Path

from sfot.errors import ErrorKind, ExitStatus, SfotError
from sfot.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", metavar="FOLDER", type=Path, nargs="+", help="holds items.json and images/items/")
    parser.add_argument("--out", metavar="FILE", type=Path, required=True, help="the index to write or replace")


def main(arguments: argparse.Namespace, settings: Settings) -> int:
    from sfot.cards.catalogue import LIST_NAME, read_catalogues
    from sfot.cards.index import write_index

    out = arguments.out.resolve()
    if out.exists() and not out.is_file():
        raise SfotError(ErrorKind.USAGE, f"--out {arguments.out} is not a plain file")
    if any(
        out.is_relative_to((folder / own).resolve()) for folder in arguments.folders for own in (LIST_NAME, "images")
    ):
        raise SfotError(ErrorKind.USAGE, f"--out {arguments.out} would write into the catalogue")
    cards, skipped = read_catalogues(arguments.folders)
    write_index(cards, out)
    print(json.dumps({"type": "cards", "cards": len(cards), "skipped": skipped}, separators=(",", ":")), flush=True)
    return ExitStatus.OK
