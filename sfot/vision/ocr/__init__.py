"""The OCR engines, behind one interface."""

from typing import NamedTuple, Protocol

from sfot.vision.picture import Pixels


class Opinion(NamedTuple):
    text: str  # within the character set
    unrestricted: str  # with the spaces and Latin letters outside the set that the engine clearly prefers


class Engine(Protocol):
    def read(self, line: Pixels) -> Opinion:
        """Read one line of light letters on a dark ground, in grey and 48 pixels tall."""
