"""Ask YouTube through yt-dlp, within our own rate limit, and turn its failures into ours."""

import io
import logging
import re
from collections.abc import Callable
from contextlib import redirect_stderr
from http.cookiejar import LoadError
from typing import Any, TypeVar

from sfot.errors import TURNED_AWAY, ErrorKind, SfotError
from sfot.media.http import Fetcher, HttpStatusError
from sfot.settings import Settings
from sfot.settings_group import redirected
from sfot.text import MAX_CONFIG_BYTES, read_lines

try:
    import yt_dlp
    from yt_dlp.networking import Request
    from yt_dlp.networking.exceptions import HTTPError, TransportError
except ImportError:
    raise SfotError(ErrorKind.DEPENDENCY, "YouTube needs yt-dlp: install bazaarghost[youtube]") from None

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")

_BOT_CHECK = re.compile(r"not a bot|try again later|rate-limited|captcha|being blocked", re.I)
_INCOMPLETE = re.compile(r"Incomplete (yt initial )?data received")
_NOT_BEGUN = re.compile(r"will begin|premieres? in|processing this video|live event has ended", re.I)
_NOT_FROM_HERE = re.compile(r"your age|age-restricted|your country", re.I)
# Never "not available" or "isn't available": that is also how YouTube refuses a client that it has retired.
_GONE = re.compile(
    r"video (is )?unavailable\.?$|private|removed|terminated|no longer available|members|copyright|does not exist", re.I
)


def ask(question: Callable[[Any], Answer], settings: Settings, fetcher: Fetcher, *, is_listing: bool = False) -> Answer:
    """`question` is given a `YoutubeDL`, and is asked again after a passing failure."""
    failures: list[SfotError] = []  # yt-dlp gets past some failed requests, and then names no cause

    class Client(yt_dlp.YoutubeDL):  # type: ignore[misc]
        def urlopen(self, request: Any) -> Any:
            request = Request(request) if isinstance(request, str) else request.copy()
            original, request.url = request.url, redirected(request.url, settings.youtube_base_url)
            fetcher.wait_for_turn()
            try:
                response = super().urlopen(request)
            except HTTPError as error:
                failures.append(HttpStatusError(error.status, original))
                raise
            except TransportError as error:
                failures.append(fetcher.network_error(original, error))
                raise
            if response.url == request.url:
                response.url = original
            return response

    def attempt() -> Answer:
        failures.clear()
        try:
            return question(client)
        except yt_dlp.utils.YoutubeDLError as error:
            if _INCOMPLETE.search(str(error)):
                raise SfotError(ErrorKind.API_5XX, "YouTube sent an incomplete page", transient=True) from None
            refusal = _refusal(str(error))
            # yt-dlp tries several clients, so one's refused request need not be why it gave up.
            is_beside_the_point = not failures or not (failures[-1].transient or "HTTP Error" in str(error))
            if refusal or is_beside_the_point:
                raise _Final(refusal or _unexplained(str(error))) from None
            raise failures[-1] from None

    options = {
        "logger": _Log(),
        "color": "never",
        "cachedir": False,
        "cookiefile": _cookies(settings),
        "socket_timeout": settings.timeout,
        "extractor_retries": 0,
        "js_runtimes": {"deno": {}, "node": {}},
        "proxy": "",  # format URLs are bound to the address that asked for them
        "extractor_args": {
            # Otherwise a page that comes incomplete ends its list, with only a warning.
            "youtube": {"skip": ["dash", "translated_subs"], "raise_incomplete_data": ["true"] * is_listing},
            "youtubetab": {"approximate_date": [""]},
        },
    }
    with Client(options, auto_init=False) as client:
        for extractor in ("Youtube", "YoutubeTab"):
            client.get_info_extractor(extractor)
        try:
            return fetcher.retrying(attempt)
        except _Final as final:
            raise final.error from None


def _cookies(settings: Settings) -> io.StringIO | None:
    """A copy, since yt-dlp writes its jar back and several workers share the file."""
    if not (path := settings.youtube_cookies):
        return None
    try:
        text = "".join(read_lines(path, MAX_CONFIG_BYTES))
        with redirect_stderr(io.StringIO()):  # it would print a bad line, secret and all
            yt_dlp.cookies.YoutubeDLCookieJar(io.StringIO(text)).load()
    except (LoadError, SfotError) as error:
        cause = str(error) if isinstance(error, SfotError) else f"{path} is not in the Netscape cookies.txt format."
        raise SfotError(ErrorKind.DEPENDENCY, f"SFOT_YOUTUBE_COOKIES: {cause}") from None
    return io.StringIO(text)


class _Log:
    def debug(self, message: str) -> None:
        log.debug("yt-dlp: %s", re.sub(r"(https?://[^\s?]+)\?\S+", r"\1", message))

    warning = error = debug


class _Final(Exception):
    """Carries an error past the retries: asking again within seconds would only prolong a block."""

    def __init__(self, error: SfotError) -> None:
        self.error = error


def _refusal(message: str) -> SfotError | None:
    reason = _reason(message)
    if _BOT_CHECK.search(message):
        return SfotError(ErrorKind.API_4XX, f"{TURNED_AWAY}: {reason}", transient=True)
    if _NOT_BEGUN.search(message):
        return SfotError(ErrorKind.UNAVAILABLE, f"the YouTube video is not ready: {reason}", transient=True)
    if _NOT_FROM_HERE.search(message):
        return SfotError(
            ErrorKind.UNAVAILABLE, f"the YouTube video cannot be played from here: {reason}", transient=True
        )
    if _GONE.search(message) and "HTTP Error" not in message:
        return SfotError(ErrorKind.UNAVAILABLE, f"the YouTube video cannot be played: {reason}")
    return None


def _unexplained(message: str) -> SfotError:
    return SfotError(ErrorKind.API_5XX, f"yt-dlp failed, and may be out of date: {_reason(message)}", transient=True)


def _reason(message: str) -> str:
    """yt-dlp's first sentence, without its prefix and its advice about its own command line."""
    return re.split(r"\. |; |\n", re.sub(r"^ERROR: (\[\w+\] [\w-]+: )?", "", message))[0][:200]
