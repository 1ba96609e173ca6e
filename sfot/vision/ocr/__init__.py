"""The OCR engines, behind one interface."""

from typing import Protocol

from sfot.vision.picture import Pixels


class Engine(Protocol):
    def read(self, line: Pixels) -> str:
        """Read one line of light letters on a dark ground, in grey and 48 pixels tall."""
