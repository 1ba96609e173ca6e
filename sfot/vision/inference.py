"""Runs ONNX models: PP-OCR, and the small networks that `training/` produces."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from sfot.errors import ErrorKind, SfotError
from sfot.vision.geometry import SCOUT_CELL
from sfot.vision.picture import Pixels, Window
from sfot.weights import BUILT_IN, digest_of, read_weights, weights_error

PROPOSALS, MIN_PROPOSAL_LOGIT = 3, -1.0
CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"

Numbers = NDArray[np.float32]


def require_cuda(providers: list[str] | None = None) -> None:
    if CUDA not in (providers or onnxruntime.get_available_providers()):
        message = "SFOT_GPU is set, but ONNX Runtime has no CUDA provider here (it needs onnxruntime-gpu and a GPU)"
        raise SfotError(ErrorKind.DEPENDENCY, message)


def open_session(model: Path | bytes, *, threads: int = 1, gpu: bool = False) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it would keep a plan for every width of input
    options.enable_cpu_mem_arena = False  # it would hold on to what the widest name needed
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model, options, providers=[CUDA, CPU] if gpu else [CPU])
    if gpu:
        require_cuda(session.get_providers())  # without a usable device it falls back in silence
    return session


class Network:
    def __init__(self, model: Path | bytes) -> None:
        self._session = open_session(model)

    def __call__(self, planes: Pixels) -> Numbers:
        return np.asarray(self._session.run(None, {"planes": planes[None]})[0][0])


class Weights:
    """The built-in networks, but for those in `folder`. Raises `SfotError` at once if one of those is unusable."""

    def __init__(self, folder: Path | None = None) -> None:
        self._files = read_weights(folder)
        self.digest = digest_of(self._files)
        for name, content in self._files.items():
            if not _can_replace(content, BUILT_IN / name):
                raise weights_error(f"{folder}/{name} is damaged, or is not that network: make it with `training`")

    def network(self, name: str) -> Network:
        file = f"{name}.onnx"
        return Network(self._files.get(file, BUILT_IN / file))


def _can_replace(model: bytes, built_in: Path) -> bool:
    """Whether it takes what the built-in network takes, and answers with as many numbers."""
    usual = open_session(built_in)
    shape = [side if isinstance(side, int) else 64 for side in usual.get_inputs()[0].shape]
    planes = {"planes": np.zeros(shape, np.uint8)}
    try:
        answer = open_session(model).run(None, planes)[0]
        return bool(answer.shape == usual.run(None, planes)[0].shape and np.isfinite(answer).all())
    except Exception:  # ONNX Runtime's errors share no base class
        return False


BUILT_IN_WEIGHTS = Weights()


def softmax(logits: Numbers) -> Numbers:
    weights = np.exp(logits - logits.max())
    return np.asarray(weights / weights.sum())


def proposals(maps: Numbers, window: Window) -> Iterator[tuple[float, float]]:
    """The likeliest places, in the frame's pixels, from the maps of a network that has searched `window`."""
    logits, across, down = maps
    cell = SCOUT_CELL * window.step
    for _ in range(PROPOSALS):
        row, column = divmod(int(logits.argmax()), logits.shape[1])
        if logits[row, column] < MIN_PROPOSAL_LOGIT:
            return
        x, y = column + 0.5 + float(across[row, column]), row + 0.5 + float(down[row, column])
        yield window.left + x * cell, window.top + y * cell
        logits[max(0, row - 2) : row + 3, max(0, column - 2) : column + 3] = MIN_PROPOSAL_LOGIT - 1
