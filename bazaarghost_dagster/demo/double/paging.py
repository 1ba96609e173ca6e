"""Helix's envelope, whose cursor is an offset into a list that may have changed since."""

import base64
from collections.abc import Callable, Sequence
from typing import TypeVar

from bazaarghost_dagster.demo.double.messages import Refusal, Request
from bazaarghost_dagster.demo.double.quirks import Quirks

Item = TypeVar("Item")


def page(
    request: Request,
    items: Sequence[Item],
    render: Callable[[Item], object],
    quirks: Quirks,
    *,
    default_size: int = 20,
    drift: int = 0,
) -> dict[str, object]:
    first = request.get("first", str(default_size))
    if not first.isdecimal() or not 1 <= int(first) <= 100:
        raise Refusal(400, 'The parameter "first" must be between 1 and 100')
    offset = _offset(request.get("after"), quirks)
    end = offset + min(int(first), quirks.longest_page)
    shown = items[max(0, offset + drift) : max(0, end + drift)] if offset else items[:end]
    more = end + (drift if offset else 0) < len(items) or (quirks.empty_last_page and bool(shown))
    cursor = base64.urlsafe_b64encode(f"offset:{end}".encode()).decode()
    return {"data": [render(item) for item in shown], "pagination": {"cursor": cursor} if more else {}}


def _offset(cursor: str, quirks: Quirks) -> int:
    if not cursor:
        return 0
    if quirks.invalid_cursors:
        quirks.invalid_cursors -= 1
        raise Refusal(400, "invalid cursor")
    try:
        return int(base64.urlsafe_b64decode(cursor).removeprefix(b"offset:"))
    except ValueError:
        raise Refusal(400, "invalid cursor") from None
