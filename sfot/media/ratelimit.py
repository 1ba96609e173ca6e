"""A token bucket."""

import threading
import time
from collections.abc import Callable


class TokenBucket:
    """Allows `rate` tokens a second, and a burst of one second's worth. A rate of 0 allows everything."""

    def __init__(self, rate: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._rate = rate
        self._clock = clock
        self._tokens = self._capacity = max(rate, 1)
        self._filled_at = clock()
        self._lock = threading.Lock()

    def take(self, tokens: float) -> float:
        """Take the tokens, on credit if need be, and return the seconds to wait before using them."""
        if not self._rate:
            return 0
        with self._lock:
            now = self._clock()
            self._tokens = min(self._capacity, self._tokens + (now - self._filled_at) * self._rate) - tokens
            self._filled_at = now
            return max(0, -self._tokens / self._rate)
