"""Take many items a few at a time."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def in_batches(
    items: Iterable[Item], most: int, size: Callable[[Item], int] = lambda item: 0, most_size: float = math.inf
) -> Iterator[list[Item]]:
    """At most `most` items each, whose sizes add up to at most `most_size`. A larger item goes alone."""
    batch, total = list[Item](), 0
    for item in items:
        if batch and (len(batch) == most or total + size(item) > most_size):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
    if batch:
        yield batch
