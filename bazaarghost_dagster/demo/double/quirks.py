"""Behaviour that Twitch shows only sometimes, or that no source confirms. Clients must cope with either value."""

from dataclasses import dataclass


@dataclass(slots=True)
class Quirks:
    token_seconds: int = 5_000_000
    rate_limit: int = 800
    rate_window_seconds: float = 60

    # Paging.
    longest_page: int = 100
    empty_last_page: bool = False
    invalid_cursors: int = 0  # so many of the next cursors are refused
    stream_drift: int = 0  # each later page of streams slips so many places: back repeats entries, forward skips them
    game_videos_have_cursor: bool = True
    chapters_have_cursor: bool = True
    longest_chapter_page: int = 25

    # Streams and VODs.
    stream_status_lag_seconds: float = 0
    vod_lag_seconds: float = 0  # a VOD that is being recorded trails its stream so far
    playlist_lag_seconds: float = 0  # after the stream ends, its playlist stays open so long
    finished_length_reads_zero: bool = False
    vods_expire: bool = False
    unknown_videos_give_404: bool = True
    restricted_code: str = "vod_manifest_restricted"
    persisted_queries_retired: bool = False

    # EventSub.
    other_callback_conflicts: bool = True
    challenge_precedes_reply: bool = False
