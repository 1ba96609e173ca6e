from datetime import UTC, datetime


def scan(vod_id, name):
    """A row of `scans` with one detection, whose crop is its name."""
    return {
        "vod_id": vod_id,
        "chunk_key": f"{vod_id}_000000_001800",
        "start_second": 0,
        "end_second": 1800,
        "scanned_at": datetime(2026, 3, 1, tzinfo=UTC),
        "worker_version": 1,
        "profile_digest": None,
        "gaps": [],
        "detections": [{"slot": 5, "time": 5.5, "name": name, "state": "complete", "rank": None, "confidence": 0.9}],
        "crops": [{"slot": 5, "jpeg": name.encode()}],
    }
