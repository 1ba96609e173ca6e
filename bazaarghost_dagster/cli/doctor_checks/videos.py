"""Have the real worker open a video and scan its first seconds."""

import importlib.util
from collections.abc import Iterator

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import duration, size
from bazaarghost_dagster.base.worker import call, probe
from bazaarghost_dagster.cli.doctor_checks.findings import Broken, Finding, check, needed
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import parse_record
from sfot.records import Result

_SECONDS_SCANNED = 10
_TIMEOUT_SECONDS = 180


def video_findings(home: Home, vod_id: str | None, youtube_url: str | None) -> Iterator[Finding]:
    yield (playlist := _twitch_playlist(home, vod_id))
    yield _twitch_segment(home, vod_id if playlist.status == "ok" else None)
    yield _youtube(home, youtube_url)


@check(
    "Twitch playlist",
    "The worker gets a token, then usher's master playlist at Streamlink's address for it, then a media playlist.",
    "If the checks above passed, upgrade Streamlink. `sfot probe ID --log-level debug` shows more.",
)
def _twitch_playlist(home: Home, vod_id: str | None) -> str:
    vod_id = needed(vod_id, "It needs a VOD: --video names one.")
    return f"VOD {vod_id} lists {duration(probe(home, vod_id).duration)} of video."


@check(
    "Twitch segment",
    f"The worker fetches and decodes a VOD's first {_SECONDS_SCANNED} s.",
    "Check that this machine may reach Twitch's CDN. `sfot run ID --end 10 --log-level debug` shows more.",
)
def _twitch_segment(home: Home, vod_id: str | None) -> str:
    return _scan_opening(home, needed(vod_id, "It needs a playlist."))


@check(
    "YouTube",
    f"yt-dlp finds a video's formats, and the worker decodes its first {_SECONDS_SCANNED} s.",
    "Update yt-dlp: `make update-yt-dlp`, or on a VM `sudo deploy/install.sh yt-dlp`. "
    "YouTube turns many data centres' addresses away.",
)
def _youtube(home: Home, url: str | None) -> str:
    url = needed(url, "No YouTube video is cataloged: --video names one.")
    if importlib.util.find_spec("yt_dlp") is None:
        raise Broken("yt-dlp is not installed.", "Install the extra: bazaarghost[youtube].")
    return _scan_opening(home, url)


def _scan_opening(home: Home, source: str) -> str:
    output = call(home, ["run", "--end", str(_SECONDS_SCANNED), "--", source], _TIMEOUT_SECONDS)
    (result,) = (record for record in map(parse_record, output.splitlines()) if isinstance(record, Result))
    scout, reader = result.renditions["scout"], result.renditions["read"]
    return f"Decoded {scout}, fetching {size(result.fetched_bytes)}. Names would be read from {reader}."
