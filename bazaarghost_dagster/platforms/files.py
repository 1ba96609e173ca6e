"""Recordings on this machine, which are known again after they have grown or been renamed."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from bazaarghost_dagster.platforms.base import Platform, Verdict, short_digest
from sfot.media.address import Address

_SAMPLE_BYTES = 65_536
_PLAYLIST_SUFFIXES = (".m3u8", ".m3u")


class Files(Platform):
    name = id_prefix = "file"
    is_scanned_only_here = True

    def vod_id(self, address: Address) -> str:
        return f"file-{short_digest(f'{address.location}:{fingerprint(Path(address.location))}')}"

    def moment_url(self, source: str, second: int) -> None:
        return None

    def check(self, sources: Mapping[str, str]) -> Iterator[Verdict]:
        return (Verdict(vod_id, "unknown", "A file has no public link.") for vod_id in sources)


def id_by_size(path: Path) -> str | None:
    """The id of a file that was added before there were fingerprints."""
    return f"file-{short_digest(f'{path}:{path.stat().st_size}')}" if path.is_file() else None


def fingerprint(path: Path, size: int | None = None) -> str | None:
    """The file's size and a digest of its middle, as it was at `size` bytes. Recorders rewrite only its header."""
    try:
        with _first_media(path).open("rb") as stream:
            size = stream.seek(0, 2) if size is None else size
            stream.seek(size // 2)
            return f"{size}:{hashlib.sha256(stream.read(min(size // 2, _SAMPLE_BYTES))).hexdigest()[:16]}"
    except (OSError, ValueError):
        return None


def continues(path: Path, earlier_path: Path, earlier_fingerprint: str) -> bool:
    """Whether `path` is the recording that was seen earlier. A copy beside its original is another video."""
    if path != earlier_path and earlier_path.exists():
        return False
    return fingerprint(path, int(earlier_fingerprint.partition(":")[0])) == earlier_fingerprint


def _first_media(path: Path) -> Path:
    """Playlists of different recordings can be word for word the same, so their first segment stands for them."""
    for _ in ("master", "media"):
        if path.suffix.lower() in _PLAYLIST_SUFFIXES:
            lines = map(str.strip, path.read_text("utf-8-sig", "replace").splitlines())
            named = path.parent / next((line for line in lines if line and not line.startswith("#")), "")
            path = named if named.is_file() else path
    return path
