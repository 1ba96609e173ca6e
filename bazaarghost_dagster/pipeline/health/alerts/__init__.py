"""Notice trouble, and tell the operator once when it begins and once when it ends."""

from bazaarghost_dagster.pipeline.health.alerts.watching import note_daemon_alive, watch

__all__ = ["note_daemon_alive", "watch"]
