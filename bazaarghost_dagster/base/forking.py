"""Start Python programs as forks of one process that has loaded their libraries: `python -m ... SOCKET MODULE...`.

A fork shares that process's memory, and spends no CPU on imports. It also has its environment.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import socket
import socketserver
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

# Holds the socket's path, in the environment of the parent and so of every fork.
SOCKET_VARIABLE = "FORKS_OF_BAZAARGHOST"
_ANSWER_SECONDS = 60


def fork(socket_path: Path, name: str, command: Sequence[str], log: Path) -> psutil.Process:
    """Do what `python -m COMMAND` does. `top` shows it as `name`. Raises `OSError` if the parent is away."""
    with socket.socket(socket.AF_UNIX) as parent:
        parent.settimeout(_ANSWER_SECONDS)
        parent.connect(str(socket_path))
        parent.sendall(json.dumps([name, command, str(log)]).encode() + b"\n")
        with suppress(ValueError, psutil.NoSuchProcess):
            return psutil.Process(int(parent.recv(20)))
    raise ChildProcessError(f"The {name} ended as it began. See {log}.")


class _Fork(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        if not (request := self.rfile.readline()):
            return  # Somebody only asked whether we listen.
        name, (module, *arguments), log = json.loads(request)
        self.server.socket.close()  # type: ignore[attr-defined]
        os.setsid()
        with Path(log).open("ab") as stream:
            os.dup2(stream.fileno(), sys.stdout.fileno())
            os.dup2(stream.fileno(), sys.stderr.fileno())
        with suppress(OSError):
            Path("/proc/self/comm").write_text(name)
        self.wfile.write(str(os.getpid()).encode())
        sys.argv[1:] = arguments
        try:
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        except SystemExit as ending:
            if isinstance(ending.code, str):
                print(ending.code, file=sys.stderr)
        finally:
            sys.stdout.flush()


def main(socket_path: str, *modules: str) -> None:
    os.environ[SOCKET_VARIABLE] = socket_path
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
    for module in modules:
        importlib.import_module(module)
    # Otherwise each fork's garbage collector would write to the shared pages, and so copy them.
    gc.freeze()
    Path(socket_path).unlink(missing_ok=True)
    server = type("Server", (socketserver.ForkingMixIn, socketserver.UnixStreamServer), {"max_children": 1000})
    server(socket_path, _Fork).serve_forever(poll_interval=5)


if __name__ == "__main__":
    main(*sys.argv[1:])
