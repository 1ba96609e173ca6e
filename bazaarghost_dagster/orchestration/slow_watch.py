"""Once this is imported, the daemon and the UI ask less often whether the code server has restarted.

Asking every second is a quarter of what an idle `up` costs, and Dagster has no setting for it.
"""

from dagster._grpc import server_watcher

server_watcher.WATCH_INTERVAL = 5
