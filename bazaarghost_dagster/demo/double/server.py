"""The HTTP side: takes `/<original host><path>` apart, applies faults, calls a service and logs the exchange."""

import contextlib
import io
import logging
import re
import socket
import threading
from collections import deque
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, unquote

from bazaarghost_dagster.base.ports import LOOPBACK, listen
from bazaarghost_dagster.demo.double.faults import Faults
from bazaarghost_dagster.demo.double.messages import Refusal, Request, Response, Service, json_error

LOG_LENGTH = 20_000
MAX_REQUEST_BYTES = 1 << 20
logger = logging.getLogger(__name__)


class Exchange(NamedTuple):
    method: str
    host: str
    path: str
    query: dict[str, list[str]]
    headers: dict[str, str]
    body: bytes
    status: int  # 0 if the double hung up
    size: int


class Server(ThreadingHTTPServer):
    def __init__(self, port: int, services: Mapping[str, Service], faults: Faults) -> None:
        listening = listen(port)
        super().__init__(listening.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listening
        self.base_url = f"http://{LOOPBACK}:{listening.getsockname()[1]}"
        self.services = services
        self.faults = faults
        self.log: deque[Exchange] = deque(maxlen=LOG_LENGTH)
        self.stopping = threading.Event()
        self.connections: set[socket.socket] = set()
        self._thread = threading.Thread(target=self._accept, name="twitch-double", daemon=True)
        self._thread.start()

    def _accept(self) -> None:
        while not self.stopping.is_set():
            self.handle_request()

    def stop(self) -> None:
        self.stopping.set()
        with contextlib.suppress(OSError):
            socket.create_connection(self.socket.getsockname(), timeout=1).close()  # wakes the accepting thread
        self._thread.join()
        self.server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with contextlib.suppress(ConnectionError):
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def log_message(self, format: str, *args: object) -> None:
        """The server keeps its own log."""

    def _answer(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > MAX_REQUEST_BYTES:
            self.send_error(413)
            return
        request = self._request(self.rfile.read(int(length)))
        fault = self.server.faults.striking(request)
        if fault and (self.server.stopping.wait(fault.delay) or fault.hang_up):
            self._record(request, 0, 0)
            self.close_connection = True
            return
        if fault and fault.ignore_range:
            request.headers.pop("range", None)
        response = (fault and fault.response(request)) or self._serve(request)
        self._send(request, response, truncate=bool(fault and fault.truncate))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

    def _request(self, body: bytes) -> Request:
        address = self.headers.get("Host") or self.server.base_url.removeprefix("http://")
        target, _, query = self.path.partition("?")
        host, _, path = target.removeprefix("/").partition("/")
        headers = {name.lower(): value for name, value in self.headers.items()}
        parameters = parse_qs(query, keep_blank_values=True)
        return Request(self.command, host, f"/{unquote(path)}", parameters, headers, body, f"http://{address}")

    def _serve(self, request: Request) -> Response:
        if request.host not in self.server.services:
            return json_error(404, f"The double does not stand in for the host {request.host!r}")
        try:
            return self.server.services[request.host](request)
        except Refusal as refusal:
            return refusal.response
        except Exception as error:
            logger.exception("The double failed on %s%s", request.host, request.path)
            return json_error(500, f"The double itself failed: {error!r}")

    def _send(self, request: Request, response: Response, *, truncate: bool) -> None:
        body = response.body
        with body.open("rb") if isinstance(body, Path) else io.BytesIO(body) as content:
            status, headers = response.status, {"Content-Type": response.content_type, **response.headers}
            total = content.seek(0, io.SEEK_END)
            start, end = 0, total
            if isinstance(body, Path) or request.path.endswith(".m3u8"):
                headers["Accept-Ranges"] = "bytes"
                if wanted := _byte_range(request.headers.get("range", ""), total):
                    status, (start, end) = (206, wanted) if wanted[0] < wanted[1] else (416, (0, 0))
                    headers["Content-Range"] = f"bytes {f'{start}-{end - 1}' if end else '*'}/{total}"
            size = 0 if request.method == "HEAD" else (end - start) // (2 if truncate else 1)
            self._record(request, status, size)
            self.send_response(status)
            for name, value in {**headers, "Content-Length": str(end - start)}.items():
                self.send_header(name, value)
            self.end_headers()
            if size:
                content.seek(start)
                self.connection.sendfile(content, start, size)
        self.close_connection |= truncate

    def _record(self, request: Request, status: int, size: int) -> None:
        self.server.log.append(
            Exchange(
                request.method, request.host, request.path, request.query, request.headers, request.body, status, size
            )
        )


def _byte_range(header: str, total: int) -> tuple[int, int] | None:
    if found := re.fullmatch(r"bytes=(\d+)-(\d*)", header):
        return int(found[1]), min(total, int(found[2]) + 1) if found[2] else total
    if found := re.fullmatch(r"bytes=-(\d+)", header):
        return max(0, total - int(found[1])), total
    return None
