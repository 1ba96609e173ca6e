"""The worker's settings. Each comes from a flag, else the environment, else a config file, else its default."""

# ruff: noqa: RUF009 (`_setting` is `dataclasses.field`)

import argparse
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from sfot.errors import ErrorKind, SfotError

NAME_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"


def _boolean(text: str) -> bool:
    if text.lower() in {"1", "true", "yes", "on"}:
        return True
    if text.lower() in {"0", "false", "no", "off"}:
        return False
    raise ValueError("true or false")


def _number(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], Any]:
    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise ValueError(f"a {'whole ' if kind is int else ''}number from {low:g} to {high:g}")
        return value

    return parse


def _matching(pattern: str, expected: str) -> Callable[[str], Any]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text.lower()):
            raise ValueError(expected)
        return text.lower()

    return parse


def _one_of(*choices: str) -> Callable[[str], Any]:
    return _matching("|".join(choices), f"one of {', '.join(choices)}")


def _base_url(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", text):
        raise ValueError("an http or https URL")
    return text.rstrip("/")


def _path(text: str) -> Path:
    return Path(text).expanduser()


_rendition = _matching(r"best|worst|\d{2,4}p(\d{1,3})?", "best, worst or a height such as 480p or 720p60")


def _setting(default: object, parse: Callable[[str], Any], meaning: str, *, key: str | None = None) -> Any:
    return field(default=default, metadata={"parse": parse, "meaning": meaning, "key": key})


@dataclass(frozen=True, kw_only=True)
class Settings:
    rendition: str = _setting("480p", _rendition, "the rendition that names are read from")
    scout_rendition: str = _setting("160p", _rendition, "the rendition that is searched for plates")
    cadence: float = _setting(2.0, _number(float, 0.1, 60), "seconds between the frames that are searched")
    overlap: float = _setting(10.0, _number(float, 0, 300), "seconds read beyond each edge of the window")
    ikey_only: bool = _setting(True, _boolean, "search keyframes only, where they are frequent enough")
    ocr_engine: Literal["ppocr", "tesseract"] = _setting("ppocr", _one_of("ppocr", "tesseract"), "ppocr or tesseract")
    charset: str = _setting(NAME_CHARACTERS, str, "the characters a name may hold")
    psm: int = _setting(7, _number(int, 0, 13), "Tesseract's page segmentation mode")
    gpu: bool = _setting(False, _boolean, "run PP-OCR on ONNX Runtime's CUDA provider")
    evidence: bool = _setting(False, _boolean, "add a small JPEG of the plate to each detection")
    font: Path | None = _setting(None, _path, "the Noto Serif Bold file, if it is not among the system's fonts")
    profile: Path | None = _setting(None, _path, "a profile, as JSON; a task's own profile comes first")
    threads: int = _setting(1, _number(int, 1, 64), "threads for decoding and OCR")
    prefetch: int = _setting(0, _number(int, 0, 8), "segments fetched ahead of the search, a thread each")
    requests_per_second: float = _setting(100.0, _number(float, 0.1, 10_000), "the most requests a second")
    megabytes_per_second: float = _setting(0.0, _number(float, 0, 10_000), "the download rate limit; 0 for none")
    timeout: float = _setting(15.0, _number(float, 0.05, 600), "seconds of silence after which a request fails")
    retries: int = _setting(3, _number(int, 0, 10), "further tries of a request that failed for a passing reason")
    backoff: float = _setting(0.5, _number(float, 0, 60), "seconds before the first retry; doubled for each next one")
    log_level: str = _setting("warning", _one_of("debug", "info", "warning", "error"), "debug, info, warning or error")
    twitch_base_url: str | None = _setting(None, _base_url, "a double to use for Twitch", key="TWITCH_BASE_URL")
    youtube_base_url: str | None = _setting(None, _base_url, "a double to use for YouTube", key="YOUTUBE_BASE_URL")


def key_of(setting: Field[Any]) -> str:
    """The setting's name in the environment and in a config file."""
    return setting.metadata["key"] or f"SFOT_{setting.name.upper()}"


def _flag_of(setting: Field[Any]) -> str:
    return "--" + setting.name.replace("_", "-")


def add_setting_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings", "Each can also be set in the environment or the config file.")
    group.add_argument("--config", metavar="FILE", help="a file of KEY=value lines [SFOT_CONFIG]")
    for setting in fields(Settings):
        default = "" if setting.default is None else f", default {str(setting.default).lower()}"
        meaning = f"{setting.metadata['meaning']} [{key_of(setting)}{'' if setting.name == 'charset' else default}]"
        if isinstance(setting.default, bool):
            group.add_argument(_flag_of(setting), action=argparse.BooleanOptionalAction, help=meaning)
        else:
            group.add_argument(_flag_of(setting), metavar="VALUE", help=meaning)


def load_settings(flags: Mapping[str, Any], environment: Mapping[str, str]) -> Settings:
    """An empty value counts as unset."""
    config_path = flags.get("config") or environment.get("SFOT_CONFIG")
    config = _read_config(_path(config_path)) if config_path else {}
    values = {}
    for setting in fields(Settings):
        key = key_of(setting)
        offers = {
            _flag_of(setting): flags.get(setting.name),
            key: environment.get(key),
            f"{key} in {config_path}": config.get(key),
        }
        for origin, offer in offers.items():
            if text := "" if offer is None else str(offer).strip():
                try:
                    values[setting.name] = setting.metadata["parse"](text)
                except ValueError as expected:
                    raise SfotError(ErrorKind.USAGE, f"{origin} must be {expected}, not {text!r}") from None
                break
    return Settings(**values)


def _read_config(path: Path) -> Mapping[str, str | None]:
    from dotenv import dotenv_values

    try:
        with path.open(encoding="utf-8") as stream:
            return dotenv_values(stream=stream, interpolate=False)
    except OSError as error:
        raise SfotError(ErrorKind.USAGE, f"cannot read the config file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SfotError(ErrorKind.USAGE, f"the config file {path} is not UTF-8 text") from None
