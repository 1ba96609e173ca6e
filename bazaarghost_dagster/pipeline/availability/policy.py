"""When a video is checked again, and when a sweep is not to be believed. Pure rules."""

from datetime import datetime, timedelta

from bazaarghost_dagster.stores.lake.standing import Standing

RECENT = timedelta(days=14)
NEAR_EXPIRY = timedelta(days=1)
_JUST_GONE = timedelta(days=1)
_LONG_GONE = timedelta(days=60)
_SMALLEST_SUSPECT_LOSS = 10
_SUSPECT_SHARE = 0.3


def is_expiring(vod: Standing, now: datetime) -> bool:
    """Whether it would be no surprise to find it gone."""
    return vod.expires_at is not None and now > vod.expires_at - NEAR_EXPIRY


def interval(vod: Standing, now: datetime) -> timedelta:
    if vod.last_check_failed:
        return timedelta(hours=1)
    if _is_about_to_expire(vod, now):
        return timedelta(hours=2)
    if vod.unavailable_since is not None:
        # A false "gone" that was too small to stop a sweep is put right within hours.
        if now - vod.unavailable_since < _JUST_GONE and not is_expiring(vod, vod.unavailable_since):
            return timedelta(hours=3)
        # In time most videos are such, and each check adds a row to the history.
        if now - vod.unavailable_since > _LONG_GONE:
            return timedelta(weeks=4)
    return timedelta(days=1) if now - vod.started_at < RECENT else timedelta(weeks=1)


def due(vods: list[Standing], now: datetime, limit: int) -> list[Standing]:
    """Never checked, then about to expire, then oldest check first, so that none is skipped for ever."""
    # The slack keeps an hourly run from missing a video by the seconds that the last run took.
    soon = now + timedelta(minutes=5)
    # A check dated in the future is from before the clock was put back.
    waiting = [vod for vod in vods if not (vod.checked_at and soon - interval(vod, now) < vod.checked_at <= soon)]
    return sorted(waiting, key=lambda vod: _urgency(vod, now))[:limit]


def is_implausible(lost: int, lost_earlier_today: int, available: int) -> bool:
    """Counts leave out VODs at their expiry. Today's earlier losses count, as each hourly sweep sees only a slice."""
    total = lost + lost_earlier_today
    return lost > 0 and total >= _SMALLEST_SUSPECT_LOSS and total > _SUSPECT_SHARE * (available + lost_earlier_today)


def _is_about_to_expire(vod: Standing, now: datetime) -> bool:
    return vod.availability == "available" and is_expiring(vod, now)


def _urgency(vod: Standing, now: datetime) -> tuple[bool, bool, datetime]:
    return vod.checked_at is not None, not _is_about_to_expire(vod, now), vod.checked_at or now
