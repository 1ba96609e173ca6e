"""Pick and claim TCP ports, and tell this machine's addresses from others."""

import errno
import ipaddress
import socket
from urllib.parse import urlsplit

from bazaarghost_dagster.base.errors import AlreadyInUse, BadInput

LOOPBACK = "127.0.0.1"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_loopback_url(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False


def listen(port: int, host: str = LOOPBACK) -> socket.socket:
    """Return a listening socket; port 0 means any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise AlreadyInUse(f"Port {port} on {host} is taken: stop what listens there, or choose another.") from None
        raise BadInput(f"Cannot listen on {host} port {port}: {error.strerror}.") from None


def free_port(preferred: int = 0, host: str = LOOPBACK) -> int:
    """Return `preferred` if nothing listens on it, else any free port."""
    try:
        claimed = listen(preferred, host)
    except AlreadyInUse:
        claimed = listen(0, host)
    with claimed:
        return int(claimed.getsockname()[1])
