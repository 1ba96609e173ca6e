"""`client.py SOCKET ARGUMENT...`: have the server run its module on our streams and environment, and end as it does."""

import marshal
import os
import signal
import socket
import sys

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(sys.argv[1])
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(marshal.dumps((sys.argv[2:], dict(os.environ), os.getcwd())))  # noqa: PTH109  (pathlib is slow to load)
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda number, frame: server.sendall(bytes([number])))
        sys.exit(server.recv(1)[0])
