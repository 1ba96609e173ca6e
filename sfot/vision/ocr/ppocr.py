"""PP-OCR's recogniser, run straight from the rapidocr wheel's model file: a bounded name needs no text detector."""

from functools import cached_property
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from sfot.errors import ErrorKind, SfotError
from sfot.vision.inference import open_session, require_cuda
from sfot.vision.picture import Pixels

MODEL = "models/PP-OCRv6_rec_small.onnx"
MIN_WIDTH = 96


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
    def _classes(self) -> dict[int, str]:
        """The allowed characters by the model's class number; class 0 is the blank between characters."""
        known = self._session.get_modelmeta().custom_metadata_map["character"].split("\n")
        return {0: ""} | {number: character for number, character in enumerate(known, 1) if character in self._charset}

    def read(self, line: Pixels) -> str:
        batch = np.zeros((1, 3, line.shape[0], max(MIN_WIDTH, line.shape[1])), np.float32)
        batch[..., : line.shape[1]] = line / 127.5 - 1
        session = self._session
        try:
            (probabilities,) = session.run(None, {"x": batch})
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise SfotError(ErrorKind.OCR, f"PP-OCR failed: {str(error).splitlines()[0]}") from error
        characters = list(self._classes.values())
        best = probabilities[0][:, list(self._classes)].argmax(1)
        return "".join(characters[index] for index, _ in groupby(best))
