"""Read a text file in whatever encoding an editor, a spreadsheet or a shell saved it."""

from pathlib import Path

from sfot.errors import ErrorKind, SfotError

# Without a list, a few bytes of a name can pass for any of a hundred code pages.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]


def read_text(path: Path, max_bytes: int) -> str:
    from charset_normalizer import from_bytes

    try:
        with path.open("rb") as stream:
            content = stream.read(max_bytes + 1)
    except OSError as error:
        raise SfotError(ErrorKind.USAGE, f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > max_bytes:
        raise SfotError(ErrorKind.USAGE, f"{path} is over the limit of {max_bytes / 1e6:g} MB.")
    text = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None or "\0" in str(text):
        raise SfotError(ErrorKind.USAGE, f"{path} is not plain text.")
    return str(text)
