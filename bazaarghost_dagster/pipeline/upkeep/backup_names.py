"""What daily backups are called, and which of them go. The same rule holds on the disk and in the remote."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

_NAME = re.compile(r"bazaarghost-\d{8}-\d{6}-daily-(?P<home>[0-9a-f]{8})\.zip")


def new_name(home_id: str) -> str:
    return f"bazaarghost-{datetime.now(UTC):%Y%m%d-%H%M%S}-daily-{home_id[:8]}.zip"


def maker(name: str) -> str | None:
    """The start of the id of the home that made it. None for any file that is not a daily backup."""
    found = _NAME.fullmatch(name)
    return found["home"] if found else None


def newest_first(names: Iterable[str]) -> list[str]:
    """Those dated in the future are from before the clock was put back, so they come last."""
    now = new_name("f" * 8)
    return sorted(filter(maker, names), key=lambda name: (name <= now, name), reverse=True)


def surplus(sizes: Mapping[str, int], verified: str, keep: int, cap_bytes: float) -> list[str]:
    """Those beyond the count or the cap. `verified` always stays, and so does whatever its home did not make."""
    others = [name for name in newest_first(sizes) if name != verified and maker(name) == maker(verified)]
    total = sizes[verified]
    for kept, name in enumerate(others, start=1):
        total += sizes[name]
        if kept >= keep or total > cap_bytes:
            return others[kept - 1 :]
    return []
