"""Fit the static site in `web/` to this installation: its API, its security policy and a page's link preview."""

import re
from urllib.parse import urlsplit

import jinja2

from bazaarghost_dagster.apps.site.previews import Preview
from bazaarghost_dagster.base.bundle import bundled
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.settings import SiteSettings
from bazaarghost_dagster.platforms.registry import PLATFORMS
from bazaarghost_dagster.platforms.settings import DiscordSettings, watch_url
from bazaarghost_dagster.platforms.twitch.platform import Twitch
from bazaarghost_dagster.stores.search.settings import SupabaseSettings

WEB = bundled("web")
_INDEX = (WEB / "index.html").read_text(encoding="utf-8")
_INSTALLATION_BLOCK = re.compile(r"<!-- installation -->.*<!-- /installation -->", re.DOTALL)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bazaarghost_dagster.apps.site"),
    autoescape=True,
    trim_blocks=True,
    undefined=jinja2.StrictUndefined,
)


class Site:
    """Addresses end in a slash. `.` stands for wherever the page itself came from."""

    def __init__(self, home: Home, *, server: str | None) -> None:
        """The site calls Supabase where it has a publishable key, and `server` otherwise."""
        supabase = home.settings(SupabaseSettings)
        platforms = PLATFORMS.values()
        self.key = supabase.public_key() if supabase.url and (supabase.publishable_key or server is None) else None
        self.api = f"{supabase.url if self.key else server}/"
        self.server = server and f"{server}/"
        self.twitch_player = watch_url(home, Twitch.name, Twitch.player_urls[0])
        self._players = [_origin(watch_url(home, each.name, url)) for each in platforms for url in each.player_urls]
        self._avatars = [_origin(watch_url(home, each.name, url)) for each in platforms for url in each.avatar_urls]
        self.contact = home.settings(SiteSettings).contact
        self.discord = home.settings(DiscordSettings).invitation

    def policy(self) -> str:
        sources = {
            "default-src": ["'none'"],
            "script-src": ["'self'"],
            "style-src": ["'self'"],
            "img-src": ["'self'", "data:", *self._avatars],
            "connect-src": [_origin(self.api)],
            "frame-src": self._players,
            # A plain HLS video can be anywhere.
            "media-src": ["https:", "http:"],
            "manifest-src": ["'self'"],
            "base-uri": ["'none'"],
            "form-action": ["'self'"],
            "require-trusted-types-for": ["'script'"],
        }
        return "; ".join(" ".join([directive, *values]) for directive, values in sources.items())

    def page(self, address: str | None, preview: Preview, picture: str | None = None) -> str:
        """`address` is where the site is found: a preview's image needs an absolute link."""
        block = _TEMPLATES.get_template("installation.html").render(
            site=self, preview=preview, address=address, picture=picture
        )
        return _INSTALLATION_BLOCK.sub(lambda _: block, _INDEX)


def forwarding_page(address: str, target: str, preview: Preview, picture: str | None) -> str:
    """Crawlers read its preview; people go straight on to `target`."""
    return _TEMPLATES.get_template("forwarding.html").render(
        preview=preview, address=address, target=target, picture=picture
    )


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}" if parts.scheme else "'self'"
