"""Commands and workers start warm: each is still a process of its own, forked from one that has loaded the libraries.

What Python reads as it starts (PYTHON*, the locale) is therefore pytest's. Services always start cold.
"""

import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from bazaarghost_dagster.base import worker
from bazaarghost_dagster.pipeline.scanning.runners import local
from tests.support import pipeline

_HERE = Path(__file__).parent
# Where the processes themselves are what is tested.
_COLD_FOLDERS = {"system", "container", "runners"}
# None may start a thread as it loads, which a fork would lose. Polars, deltalake and ONNX Runtime do.
_PIPELINE_LIBRARIES = ("duckdb", *(f"bazaarghost_dagster.cli.{name}" for name in ("main", "ingest", "backlog", "up")))
_WORKER_LIBRARIES = (
    "sfot.cli",
    "sfot.commands.run",
    "sfot.chunk",
    "sfot.scan",
    "sfot.media.sources",
    "sfot.media.twitch",
    "yt_dlp",
)


@contextmanager
def warm(module, libraries):
    """Yield a command that does what `python -m MODULE` does."""
    # Not pytest's folder, whose path can be too long for a socket.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        listener.listen()
        server = [sys.executable, "-P", _HERE / "server.py", str(listener.fileno()), module, *libraries]
        with subprocess.Popen(server, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]):
            listener.close()  # If the server dies, its clients fail rather than wait.
            yield [sys.executable, "-I", "-S", str(_HERE / "client.py"), f"{folder}/socket"]


@pytest.fixture(scope="session")
def warm_commands():
    with warm("bazaarghost_dagster", _PIPELINE_LIBRARIES) as bazaarghost, warm("sfot", _WORKER_LIBRARIES) as sfot:
        yield bazaarghost, sfot


@pytest.fixture(autouse=True)
def _warm_starts(request, warm_commands):
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name not in _COLD_FOLDERS:
            patch.setattr(pipeline, "BAZAARGHOST", warm_commands[0])
            patch.setattr(worker, "COMMAND", warm_commands[1])
            patch.setattr(local, "COMMAND", warm_commands[1])
        yield
