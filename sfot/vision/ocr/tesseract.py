"""Tesseract, which starts a process for every line."""

import shlex
import shutil

from sfot.errors import ErrorKind, SfotError
from sfot.vision.ocr import Opinion
from sfot.vision.picture import Pixels

TIMEOUT_SECONDS = 30


def is_installed() -> bool:
    return shutil.which("tesseract") is not None


class Tesseract:
    def __init__(self, charset: str, *, psm: int) -> None:
        if not is_installed():
            raise SfotError(ErrorKind.DEPENDENCY, "Tesseract is not installed (on Debian or Ubuntu: tesseract-ocr)")
        self._options = shlex.join(["--psm", str(psm), "-c", f"tessedit_char_whitelist={charset}"])

    def read(self, line: Pixels) -> Opinion:
        import pytesseract

        try:
            text = pytesseract.image_to_string(255 - line, config=self._options, timeout=TIMEOUT_SECONDS)
        except (RuntimeError, OSError) as error:
            raise SfotError(ErrorKind.OCR, f"Tesseract failed: {' '.join(str(error).split())[:200]}") from error
        text = "".join(text.split())
        return Opinion(text, text)
