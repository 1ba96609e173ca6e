"""The worker: a window of video goes in, JSON lines come out."""

# Raise it when the same video would give other detections; `bazaarghost rescan` selects chunks by it.
WORKER_VERSION = 5
