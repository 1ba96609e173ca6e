"""How a link names the second to play from. The platforms and the model `matchups` both use this."""

# Added to a video's address. Python and DuckDB fill it alike: {0} is the second, {1} to {3} the same as h, m and s.
TIME_FORMATS = {"twitch": "?t={1}h{2}m{3}s", "youtube": "&t={0}s", "hls": "#t={0}"}


def at_second(platform: str, url: str, second: int) -> str:
    time_format = TIME_FORMATS.get(platform, TIME_FORMATS["hls"])
    return url + time_format.format(second, second // 3600, second // 60 % 60, second % 60)
