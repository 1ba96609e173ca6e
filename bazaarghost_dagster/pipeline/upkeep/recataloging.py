"""Rebuild the catalog's lost rows from Postgres and the search database. The next listing and sweep correct them."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from bazaarghost_dagster.base.records import AvailabilityCheck, Segments, Span, Streamer, Vod, subtract
from bazaarghost_dagster.platforms.registry import platform_of_id
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, streamers, vods
from bazaarghost_dagster.stores.lake import tables
from bazaarghost_dagster.stores.lake.standing import standings
from bazaarghost_dagster.stores.search.database import SearchDatabase
from bazaarghost_dagster.stores.search.published import published_vod


def rebuild_catalog(stores: Stores, search: SearchDatabase, shown: set[str]) -> list[str]:
    """`shown` holds the videos that are in search. Returns the videos whose own row was missing."""
    lake, entries = stores.lake, vods.entries(stores.control)
    listed, segmented, named = (lake.folder(each).ids() for each in (tables.VODS, tables.SEGMENTS, tables.STREAMERS))
    missing = [entry for entry in entries if entry.vod_id not in listed]
    lake.vods.replace(
        _vod(entry, published_vod(search, entry.vod_id) if entry.vod_id in shown else None) for entry in missing
    )
    found = (_segments(stores, entry) for entry in entries if entry.vod_id not in segmented)
    lake.segments.replace(segments for segments in found if segments.spans)
    in_use = set(streamers.ids_in_use(stores.control))
    unnamed = [each for each in streamers.find(stores.control) if each.streamer_id not in named]
    lake.streamers.replace(
        Streamer(each.streamer_id, each.login, each.display_name, _avatar(search, each.streamer_id, in_use))
        for each in unnamed
    )
    return [entry.vod_id for entry in missing]


def rebuild_checks(stores: Stores, search: SearchDatabase, shown: set[str]) -> None:
    """So that no video leaves search, or comes back to it, only because its latest check was lost."""
    known, checks = {vod.vod_id: vod for vod in standings(stores.lake, None)}, []
    for entry in vods.entries(stores.control):
        standing, reason = known[entry.vod_id], entry.parked_reason or ""
        if entry.parked_at and reason.startswith(vods.UNAVAILABLE):
            check = AvailabilityCheck(
                entry.vod_id, entry.parked_at, "unavailable", reason.removeprefix(vods.UNAVAILABLE)
            )
        elif entry.vod_id in shown and (vod := published_vod(search, entry.vod_id)) and vod["checked_at"]:
            check = AvailabilityCheck(
                entry.vod_id, datetime.fromisoformat(vod["checked_at"]), "available", "It was in search."
            )
        else:
            continue
        if check.state != standing.availability:
            after_the_last = (standing.checked_at or check.checked_at) + timedelta(milliseconds=1)
            checks.append(replace(check, checked_at=max(check.checked_at, after_the_last)))
    stores.lake.checks.append(checks)


def _vod(entry: vods.Entry, shown: dict[str, Any] | None) -> Vod:
    platform = platform_of_id(entry.vod_id)
    title, expires = (shown["title"], bool(shown["expires_at"])) if shown else (None, platform == "twitch")
    return Vod(entry.vod_id, platform, entry.streamer_id, entry.source, title, entry.started_at, entry.seconds, expires)


def _segments(stores: Stores, entry: vods.Entry) -> Segments:
    """The stretches that were planned."""
    whole, planned = [(0, entry.seconds)], chunks.planned_spans(stores.control, entry.vod_id)
    spans = tuple(Span(*span) for span in subtract(whole, subtract(whole, planned)))
    return Segments(entry.vod_id, "confirmed", None, entry.seconds, entry.recording, spans)


def _avatar(search: SearchDatabase, streamer_id: str, in_use: set[str]) -> str | None:
    rows = search.rpc("get_streamer", {"streamer": streamer_id}) if streamer_id in in_use else []
    return rows[0]["avatar_url"] if rows else None
