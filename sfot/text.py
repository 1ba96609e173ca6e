"""Read a text file in whatever encoding an editor, a spreadsheet or a shell saved it."""

from pathlib import Path

from sfot.errors import ErrorKind, SfotError

_WITHOUT_A_MARK = ["utf-8", "windows-1252", "latin-1"]


def read_text(path: Path, max_bytes: int) -> str:
    from bs4.dammit import UnicodeDammit

    try:
        with path.open("rb") as stream:
            content = stream.read(max_bytes + 1)
    except OSError as error:
        raise SfotError(ErrorKind.USAGE, f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > max_bytes:
        raise SfotError(ErrorKind.USAGE, f"{path} is over the limit of {max_bytes / 1e6:g} MB.")
    text = str(UnicodeDammit(content, user_encodings=_WITHOUT_A_MARK).unicode_markup) if content else ""
    if "\0" in text:
        raise SfotError(ErrorKind.USAGE, f"{path} is not plain text: save it as .txt, .csv or .json.")
    return text
