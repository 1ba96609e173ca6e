"""PP-OCR's recogniser, run straight from the rapidocr wheel's model file: a bounded name needs no text detector."""

import unicodedata
from collections.abc import Iterable
from functools import cached_property
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sfot.errors import ErrorKind, SfotError
from sfot.vision.inference import open_session, require_cuda
from sfot.vision.ocr import Opinion
from sfot.vision.picture import Pixels

MODEL = "models/PP-OCRv6_rec_small.onnx"
MIN_WIDTH = 96
CLEAR = 0.7  # the probability at which a character outside the set is believed


class PpOcr:
    def __init__(self, charset: str, *, threads: int, gpu: bool) -> None:
        package = find_spec("rapidocr")
        self._model = Path(package.origin).parent / MODEL if package and package.origin else None
        if self._model is None or not self._model.is_file():
            raise SfotError(ErrorKind.DEPENDENCY, f"PP-OCR needs the rapidocr package, with its {MODEL}")
        if gpu:
            require_cuda()
        self._charset, self._threads, self._gpu = charset, threads, gpu

    @cached_property
    def _session(self) -> Any:
        assert self._model
        return open_session(self._model, threads=self._threads, gpu=self._gpu)

    @cached_property
    def _known(self) -> list[str]:
        """The characters by the model's class number: the blank between characters first, and the space last."""
        return ["", *self._session.get_modelmeta().custom_metadata_map["character"].rstrip("\n").split("\n"), " "]

    @cached_property
    def _allowed(self) -> NDArray[np.intp]:
        return np.flatnonzero([character in self._charset for character in self._known[:-1]])

    def read(self, line: Pixels) -> Opinion:
        batch = np.zeros((1, 3, line.shape[0], max(MIN_WIDTH, line.shape[1])), np.float32)
        batch[..., : line.shape[1]] = line / 127.5 - 1
        session = self._session
        try:
            (probabilities,) = session.run(None, {"x": batch})
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise SfotError(ErrorKind.OCR, f"PP-OCR failed: {str(error).splitlines()[0]}") from error
        steps = probabilities[0]
        best = self._allowed[steps[:, self._allowed].argmax(1)]
        unrestricted = [
            free if step[free] >= CLEAR and _is_space_or_latin(self._known[free]) else allowed
            for step, free, allowed in zip(steps, steps.argmax(1), best, strict=True)
        ]
        return Opinion(self._text(best), self._text(unrestricted))

    def _text(self, classes: Iterable[int]) -> str:
        return "".join(self._known[number] for number, _ in groupby(classes))


def _is_space_or_latin(character: str) -> bool:
    """Other scripts have twins of the Latin letters, which the model cannot tell from them."""
    return len(character) == 1 and unicodedata.name(character, "").startswith(("SPACE", "LATIN"))
