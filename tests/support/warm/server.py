"""`server.py SOCKET_FD MODULE LIBRARY...`: for each client, run MODULE in a fork that has the libraries loaded."""

import gc
import importlib
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import threading
from contextlib import suppress


def load(libraries):
    import psutil

    for library in libraries:
        importlib.import_module(library)
        assert psutil.Process().num_threads() == 1, f"{library} now starts a thread: take it off the warm list"
    gc.freeze()


def serve(listener, libraries):
    """Returns a client's connection, in a fork. The server itself ends when pytest closes its standard input."""
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        load(libraries)  # Not sooner, as many runs of pytest start no command.
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        client, _ = listener.accept()
        if os.fork() == 0:
            listener.close()
            return client
        client.close()
    os._exit(0)


def watch(child, client):
    """Pass the client's signals on, and tell it how the child ended. A killed client takes the child with it."""

    def pass_signals_on():
        with suppress(ProcessLookupError, ConnectionError):
            while number := client.recv(1):
                os.kill(child, number[0])
            os.kill(child, signal.SIGKILL)

    threading.Thread(target=pass_signals_on, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with suppress(BrokenPipeError):
        client.sendall(bytes([status if status >= 0 else 128 - status]))  # as a shell reports a signal
    os._exit(0)


def take_place_of(client):
    _, streams, _, _ = socket.recv_fds(client, 1, 3)
    with client.makefile("rb") as request:
        sys.argv[1:], environment, folder = marshal.load(request)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)


if __name__ == "__main__":
    descriptor, module, *libraries = sys.argv[1:]
    client = serve(socket.socket(fileno=int(descriptor)), libraries)
    take_place_of(client)
    if child := os.fork():
        watch(child, client)
    client.close()
    runpy.run_module(module, run_name="__main__", alter_sys=True)
