"""List the finished videos of a YouTube channel or playlist. Shorts are left out."""

from itertools import islice
from typing import Any

from sfot.errors import ErrorKind, SfotError
from sfot.media.http import Fetcher, HttpStatusError
from sfot.media.youtube_answers import Info
from sfot.media.youtube_dl import ask
from sfot.records import Upload, Uploads
from sfot.settings import Settings

_UNFINISHED = ("is_live", "is_upcoming", "post_live")


def list_uploads(url: str, limit: int, settings: Settings, fetcher: Fetcher) -> Uploads:
    """`limit` counts for a channel's uploads and for its past streams apart."""

    def page(address: str) -> Info | None:
        def question(client: Any) -> Info:
            found: Info = client.extract_info(address, download=False, process=False, ie_key="YoutubeTab")
            return found | {"entries": list(islice(found.get("entries") or (), limit))}

        try:
            return ask(question, settings, fetcher, is_listing=True)
        except SfotError as error:
            if "does not have a" in str(error) or (isinstance(error, HttpStatusError) and error.status == 404):
                return None
            raise

    pages = list(filter(None, map(page, [url] if "?list=" in url else [f"{url}/videos", f"{url}/streams"])))
    if not pages or not pages[0].get("channel_id"):
        raise SfotError(ErrorKind.UNAVAILABLE, f"YouTube has no channel or playlist with videos at {url}")
    owner = pages[0]
    avatars = (each["url"] for each in owner.get("thumbnails") or () if each.get("id") == "avatar_uncropped")
    return Uploads(
        channel_id=owner["channel_id"],
        channel_name=owner.get("channel") or owner["channel_id"],
        handle=owner.get("uploader_id"),
        avatar_url=next(avatars, None),
        videos=tuple(_upload(each) for found in pages for each in found["entries"] if _is_wanted(each, owner)),
    )


def _is_wanted(entry: Info, owner: Info) -> bool:
    is_short = "/shorts/" in entry["url"]
    is_open = entry.get("availability") in (None, "public", "unlisted")
    is_own = entry.get("channel_id") in (None, owner["channel_id"])
    is_finished = bool(entry.get("duration")) and entry.get("live_status") not in _UNFINISHED
    return is_own and is_open and is_finished and not is_short


def _upload(entry: Info) -> Upload:
    return Upload(entry["id"], entry.get("title") or "", int(entry["duration"]), entry.get("timestamp"))
