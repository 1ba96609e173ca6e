"""How the pipeline calls `sfot` on this machine."""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter

from bazaarghost_dagster.base.errors import GhostError, TransientError, error_for_status
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.json_text import whole_characters
from sfot.records import Uploads, VideoInfo

# -P keeps the working folder off the import path.
COMMAND = (sys.executable, "-P", "-m", "sfot")
CARD_INDEX = "cards/index.npz"  # in the home
_PROBE_SECONDS, _LISTING_SECONDS = 180, 900


@dataclass(frozen=True)
class WorkerLog:
    level: str
    message: str

    @property
    def level_number(self) -> int:
        return logging.getLevelNamesMapping().get(self.level.upper(), logging.INFO)


def parse_log(line: str) -> WorkerLog:
    try:
        entry = json.loads(line)
        return WorkerLog(str(entry["level"]).lower(), str(entry["message"]))
    except (ValueError, KeyError, TypeError):
        return WorkerLog("error", line.strip())


def worker_settings(home: Home) -> dict[str, str]:
    """The settings that a worker gets, wherever it runs. None is a secret."""
    # The ops console shows recent crops, whether or not they are published.
    implied = {"SFOT_EVIDENCE": "true"}
    if (home.path / CARD_INDEX).is_file():
        implied["SFOT_CARDS"] = str(home.path / CARD_INDEX)
    redirects = ("TWITCH_BASE_URL", "YOUTUBE_BASE_URL")
    return implied | {key: value for key, value in home.values.items() if key.startswith("SFOT_") or key in redirects}


def local_environment(home: Home) -> dict[str, str]:
    """Our own environment without the credentials, which a program that decodes strangers' video has no use for."""
    private = ("SUPABASE_", "TWITCH_", "DAGSTER_", "BAZAARGHOST_", "GOOGLE_", "DISCORD_", "RCLONE_", "AWS_")
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(private)}
    return inherited | {"SFOT_STATE": str(home.path / "tmp" / "worker")} | worker_settings(home)


def call(home: Home, arguments: Sequence[str], timeout: float) -> str:
    """Run one short `sfot` command and return its output, or raise its error as our own."""
    try:
        finished = subprocess.run(
            [*COMMAND, *arguments],
            env=local_environment(home),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise TransientError(f"sfot {arguments[0]} did not finish within {timeout:.0f} s.") from None
    if finished.returncode == 0:
        return finished.stdout
    if not finished.stderr.strip():
        raise GhostError(f"sfot {arguments[0]} ended with status {finished.returncode}.")
    raise error_for_status(finished.returncode, parse_log(finished.stderr.splitlines()[-1]).message)


def uploads(home: Home, url: str, limit: int | None = None) -> Uploads:
    printed = call(home, ["uploads", url, *([f"--limit={limit}"] if limit else [])], _LISTING_SECONDS)
    return TypeAdapter(Uploads).validate_json(whole_characters(printed.encode()))


def probe(home: Home, source: str, *, briefly: bool = False) -> VideoInfo:
    """`briefly` is for a caller that tries again by itself."""
    printed = call(home, ["probe", *(["--retries=0", "--timeout=10"] * briefly), "--", source], _PROBE_SECONDS)
    return TypeAdapter(VideoInfo).validate_json(whole_characters(printed.encode()))
