"""Add the videos that were asked for in the console, and keep up with those that are still recording."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import UTC, datetime, timedelta

from bazaarghost_dagster.base.errors import GhostError, TransientError
from bazaarghost_dagster.pipeline.catalog import added
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import backfills
from sfot.errors import SfotError

# Longer than any broadcast, so a playlist that never ends is let go.
GIVE_UP_AFTER = timedelta(days=3)
_AT_ONCE = 8


def add_requested(stores: Stores) -> Iterator[added.Added]:
    """They are probed side by side, so that an address that hangs holds up no other."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        due = backfills.due(stores.control)[: 2 * _AT_ONCE]
        probes = {pool.submit(added.inspect, stores.home, each.source, briefly=True): each for each in due}
        for probe in as_completed(probes):
            request = probes[probe]
            may_go_on = datetime.now(UTC) - request.requested_at < GIVE_UP_AFTER
            try:
                info = probe.result()
                yield added.add_video(stores, request.source, request.start_second, info=info)
            except (GhostError, SfotError) as error:
                if isinstance(error, TransientError) and may_go_on:
                    backfills.postpone(stores.control, request, str(error))
                else:
                    backfills.settle(stores.control, request, str(error))
            else:
                backfills.settle(stores.control, request, None, is_growing=may_go_on and not info.finished)
