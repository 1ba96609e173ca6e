"""Tell what kind of video a SOURCE names. Touches no network and imports nothing heavy."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit
from urllib.request import url2pathname

from sfot.errors import ErrorKind, SfotError
from sfot.records import Platform

MAX_SOURCE_LENGTH = 4096

_TWITCH_ID = r"v?([0-9]{1,20})"
_YOUTUBE_ID = r"([A-Za-z0-9_-]{11})"
_TWITCH_HOST = re.compile(r"((www|m|go|player|clips)\.)?twitch\.tv")
_YOUTUBE_HOST = re.compile(r"((www|m|music)\.)?(youtube\.com|youtube-nocookie\.com|youtu\.be)")
_PATH_START = re.compile(r"(?<![:/])/")
# The pipeline's `control.may_hold_a_secret` looks for the same signs.
_SIGNED = re.compile(r"[=;]|%3d|/(token|sig|signature|hmac|secret)/|eyj[a-z0-9_-]{10,}\.eyj", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    """Two ways of writing one video give equal addresses, and `parse_source(location)` gives this one again."""

    platform: Platform
    id: str | None  # the platform's own; an HLS URL and a file have none
    location: str  # the canonical URL, or an absolute path


def url_without_secrets(url: str) -> str:
    """Without its user, its query, or a path that is signed."""
    bare = re.sub(r"(?<=://)[^/]*@", "", url.partition("?")[0], count=1)
    path = _PATH_START.search(bare)
    return bare[: path.end()] if path and _SIGNED.search(bare.partition("#")[0], path.start()) else bare


def parse_source(text: str) -> Address:
    """Bare digits are a Twitch VOD id; write `./123` for a file of that name."""
    text = text.strip()
    if not text or len(text) > MAX_SOURCE_LENGTH or re.search(r"[\x00-\x1f\x7f\ud800-\udc7f\udd00-\udfff]", text):
        raise _refusal("the source must be one line: a Twitch or YouTube URL, a VOD id, an HLS URL or a file")
    if match := re.fullmatch(_TWITCH_ID, text):
        return _twitch(match[1])
    if not re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", text):
        host = text.partition("/")[0].lower()
        if not (_TWITCH_HOST.fullmatch(host) or _YOUTUBE_HOST.fullmatch(host)):
            return _file(text)
        text = f"https://{text}"
    try:
        url = urlsplit(text)
        host, _ = url.hostname or "", url.port
    except ValueError:
        raise _refusal("the source is not a valid URL") from None
    if url.scheme == "file" and host in {"", "localhost"}:
        return _file(url2pathname(url.path))
    if url.scheme not in {"http", "https"} or not host:
        raise _refusal(f"only http and https URLs with a host can be read, not {url.scheme}://{host}")
    if url.username is not None:
        raise _refusal("a URL with a user name or password is refused, since the source is printed and stored")
    if _TWITCH_HOST.fullmatch(host):
        return _twitch_url(url)
    if _YOUTUBE_HOST.fullmatch(host):
        return _youtube_url(url)
    return Address("hls", None, url._replace(netloc=url.netloc.lower(), fragment="").geturl().strip())


def _twitch(digits: str) -> Address:
    video_id = str(int(digits))
    return Address("twitch", video_id, f"https://www.twitch.tv/videos/{video_id}")


def _twitch_url(url: SplitResult) -> Address:
    in_path = re.fullmatch(rf"/(?:videos|\w+/(?:v|videos?))/{_TWITCH_ID}/?", url.path)
    query = parse_qs(url.query)
    if match := in_path or re.fullmatch(_TWITCH_ID, (query.get("video") or query.get("vodID") or [""])[0]):
        return _twitch(match[1])
    raise _refusal(f"{url.hostname}{url.path} is not a Twitch VOD: expected twitch.tv/videos/ID")


def _youtube_url(url: SplitResult) -> Address:
    prefix = "" if (url.hostname or "").endswith("youtu.be") else "/(?:embed|live|shorts|v)"
    in_path = re.fullmatch(rf"{prefix}/(?!videoseries|live_stream){_YOUTUBE_ID}/?", url.path)
    if match := in_path or re.fullmatch(_YOUTUBE_ID, parse_qs(url.query).get("v", [""])[0]):
        return Address("youtube", match[1], f"https://www.youtube.com/watch?v={match[1]}")
    raise _refusal(f"{url.hostname}{url.path} is not a YouTube video: expected youtube.com/watch?v=ID")


def _file(path: str) -> Address:
    try:
        return Address("file", None, str(Path(path).expanduser().resolve()))
    except (OSError, RuntimeError, ValueError):
        raise _refusal(f"{path!r} is not a usable path") from None


def _refusal(message: str) -> SfotError:
    return SfotError(ErrorKind.USAGE, message)


def parse_youtube_list(text: str) -> str | None:
    """The canonical URL of a link to a YouTube channel or playlist, or None for any other text."""
    text = text.strip()
    try:
        url = urlsplit(text if "://" in text else f"https://{text}")
    except ValueError:
        return None
    if not _YOUTUBE_HOST.fullmatch(url.hostname or ""):
        return None
    playlist = parse_qs(url.query).get("list", [""])[0]
    if url.path.rstrip("/") == "/playlist" and re.fullmatch(r"[\w-]{10,64}", playlist, re.ASCII):
        return f"https://www.youtube.com/playlist?list={playlist}"
    if found := re.fullmatch(r"/(channel/UC[\w-]{22})(/\w*)?/?", url.path, re.ASCII):
        return f"https://www.youtube.com/{found[1]}"
    path = unquote(url.path)
    # Thai and Hindi write their vowels as combining marks, which `\w` leaves out.
    marks = "".join({letter for letter in path if unicodedata.category(letter).startswith("M")})
    found = re.fullmatch(rf"/((?:@|c/|user/)[\w{marks}.·-]{{1,100}})(/\w*)?/?", path)
    return found and f"https://www.youtube.com/{found[1].lower()}"
