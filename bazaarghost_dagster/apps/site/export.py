"""Write the site out for a static host."""

import shutil
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from bazaarghost_dagster.apps.site.previews import Preview
from bazaarghost_dagster.apps.site.site import WEB, Site
from bazaarghost_dagster.apps.site.sitemap import robots
from bazaarghost_dagster.base.errors import BadInput, is_disk_full
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.settings import SiteSettings
from bazaarghost_dagster.stores import cards
from bazaarghost_dagster.stores.search.settings import SupabaseSettings


def export_site(home: Home, folder: Path) -> Site:
    """Replace an earlier build in `folder`. Anything else there, such as a host's own files, stays."""
    settings = home.settings(SiteSettings)
    has_api = home.settings(SupabaseSettings).url or settings.server_url
    site = Site(home, server=settings.server_url if has_api else ".")
    page = site.page(settings.site_url and f"{settings.site_url}/", Preview())
    try:
        _refuse_to_overwrite_other_work(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            staged = shutil.copytree(WEB, Path(scratch) / "new")
            (staged / "index.html").write_text(page, encoding="utf-8")
            _copy_thumbnails(home, staged / "cards")
            if (folder / "cards").is_dir():
                (staged / "cards").mkdir(exist_ok=True)  # so that the last source's art goes with it
            for part in list(staged.iterdir()):
                if (folder / part.name).is_dir():
                    (folder / part.name).rename(Path(scratch) / part.name)
                part.replace(folder / part.name)
        if not (folder / "robots.txt").exists():
            sitemap_url = settings.server_url and f"{settings.server_url}/sitemap.xml"
            (folder / "robots.txt").write_text(robots(f"{urlsplit(settings.site_url or '').path}/", sitemap_url))
    except OSError as error:
        cause = "the disk is full" if is_disk_full(error) else error.strerror or str(error)[:200]
        raise BadInput(f"Cannot write the site to {folder}: {cause}.") from None
    return site


def _copy_thumbnails(home: Home, folder: Path) -> None:
    for card_id in cards.read(home):
        if thumbnail := cards.thumbnail(home, card_id):
            folder.mkdir(exist_ok=True)
            shutil.copyfile(thumbnail, folder / f"{card_id}.webp")


def _refuse_to_overwrite_other_work(folder: Path) -> None:
    if folder.resolve().is_relative_to(WEB.resolve()):
        raise BadInput(f"{folder} holds the site's source: choose another folder.")
    index = folder / "index.html"
    if index.is_file() and b'<meta name="bazaarghost"' in index.read_bytes():
        # Not every build has had cards, so a folder of that name may be the host's own.
        others = [path for path in folder.glob("cards/*") if path.suffix != ".webp" and path.name[0] != "."]
    else:
        others = [folder / name for name in (*(part.name for part in WEB.iterdir()), "cards")]
    for path in others:
        if path.exists():
            raise BadInput(f"{path} is not from an earlier build: choose another folder.")
