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

    gone = SfotError(ErrorKind.UNAVAILABLE, f"YouTube has no channel or playlist with videos at {url}")
    has_answered = False

    def page(address: str) -> Info | None:
        def question(client: Any) -> Info:
            nonlocal has_answered
            found: Info = client.extract_info(address, download=False, process=False, ie_key="YoutubeTab")
            has_answered = True
            return found | {"entries": list(islice(found.get("entries") or (), limit))}

        try:
            return ask(question, settings, fetcher, is_listing=True)
        except SfotError as error:
            if "does not have a" in str(error):
                return None
            if not isinstance(error, HttpStatusError) or error.status != 404:
                raise
            # A tab that a channel lacks is no 404, so only the very first page can say that all is gone.
            if has_answered:
                raise SfotError(ErrorKind.API_5XX, "YouTube left out a page of the list", transient=True) from None
            raise gone from None

    pages = list(filter(None, map(page, [url] if "?list=" in url else [f"{url}/videos", f"{url}/streams"])))
    if not pages or not pages[0].get("channel_id"):
        raise gone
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
