"""Where the game's typeface, Noto Serif Bold, is installed."""

from pathlib import Path

from sfot.errors import ErrorKind, SfotError

FILE_NAME = "NotoSerif-Bold.ttf"
FOLDERS = ("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "/Library/Fonts", "~/Library/Fonts")


def find_font(chosen: str | Path | None) -> Path:
    if chosen:
        if not Path(chosen).is_file():
            raise SfotError(ErrorKind.USAGE, f"no font file at {chosen}")
        return Path(chosen)
    for folder in FOLDERS:
        for path in Path(folder).expanduser().rglob(FILE_NAME):
            return path
    raise SfotError(
        ErrorKind.DEPENDENCY, f"the font {FILE_NAME} is not installed (on Debian or Ubuntu: fonts-noto-core)"
    )
