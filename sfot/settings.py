"""The worker's settings. Each comes from a flag, else the environment, else a config file, else its default."""

import argparse
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PlainValidator

from sfot.settings_group import BaseUrl, SettingsGroup
from sfot.text import read_config

NAME_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"


def _checked_rendition(text: str) -> str:
    if not re.fullmatch(r"best|worst|\d{2,4}p(\d{1,3})?", text.lower()):
        raise ValueError("it must be best, worst or a height such as 480p or 720p60")
    return text.lower()


_Rendition = Annotated[str, AfterValidator(_checked_rendition)]
_Engine = Annotated[Literal["ppocr", "tesseract"], BeforeValidator(str.lower)]
_Level = Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)]
_File = Annotated[Path | None, PlainValidator(lambda text: text and Path(text).expanduser())]


class Settings(SettingsGroup):
    model_config = ConfigDict(alias_generator=lambda name: f"SFOT_{name.upper()}", validate_by_name=True)

    rendition: _Rendition = Field("480p", description="the rendition that names are read from")
    scout_rendition: _Rendition = Field("160p", description="the rendition that is searched for plates")
    cadence: float = Field(2.0, ge=0.1, le=60, description="seconds between the frames that are searched")
    overlap: float = Field(10.0, ge=0, le=300, description="seconds read beyond each edge of the window")
    ikey_only: bool = Field(True, description="search keyframes only, where they are frequent enough")
    skip: bool = Field(True, description="skip the stretches of a stream in which the game's clock rules out a fight")
    audit: bool = Field(False, description="scout everything, and report what skipping would have missed")
    ocr_engine: _Engine = Field("ppocr", description="ppocr or tesseract")
    charset: str = Field(NAME_CHARACTERS, description="the characters a name may hold")
    psm: int = Field(7, ge=0, le=13, description="Tesseract's page segmentation mode")
    gpu: bool = Field(False, description="run PP-OCR on ONNX Runtime's CUDA provider")
    evidence: bool = Field(False, description="add a small JPEG of the plate to each detection")
    font: _File = Field(None, description="the Noto Serif Bold file, if it is not among the system's fonts")
    profile: _File = Field(None, description="a profile, as JSON; a task's own profile comes first")
    cards: _File = Field(None, description="an index made by `sfot cards`, with which the boards are read")
    weights: _File = Field(None, description="a folder of networks that replace the built-in ones of the same name")
    youtube_cookies: _File = Field(None, description="a cookies.txt with which to pass YouTube's bot check")
    youtube_lookups_per_hour: float = Field(
        240.0, ge=1, le=1e6, description="the most videos asked about, after a burst of 5"
    )
    state: _File = Field(None, description="a folder in which workers share YouTube's answers and their pace")
    threads: int = Field(1, ge=1, le=64, description="threads for decoding and OCR")
    prefetch: int = Field(
        4, ge=0, le=8, description="segments fetched ahead of the search, and three times as many probes"
    )
    requests_per_second: float = Field(100.0, ge=0.1, le=10_000, description="the most requests a second")
    megabytes_per_second: float = Field(0.0, ge=0, le=10_000, description="the download rate limit; 0 for none")
    timeout: float = Field(15.0, ge=0.05, le=600, description="seconds of silence after which a request fails")
    retries: int = Field(3, ge=0, le=10, description="further tries of a request that failed for a passing reason")
    backoff: float = Field(0.5, ge=0, le=60, description="seconds before the first retry; doubled for each next one")
    poll_seconds: float = Field(3.0, ge=0.01, le=60, description="with --follow, between readings of a playlist")
    log_level: _Level = Field("warning", description="debug, info, warning or error")
    twitch_base_url: BaseUrl | None = Field(None, alias="TWITCH_BASE_URL", description="a double to use for Twitch")
    youtube_base_url: BaseUrl | None = Field(None, alias="YOUTUBE_BASE_URL", description="a double to use for YouTube")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_setting_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings", "Each can also be set in the environment or the config file.")
    group.add_argument("--config", metavar="FILE", help="a file of KEY=value lines [SFOT_CONFIG]")
    for name, field in Settings.model_fields.items():
        default = "" if field.default is None or name == "charset" else f", default {str(field.default).lower()}"
        meaning = f"{field.description} [{field.alias}{default}]"
        if field.annotation is bool:
            group.add_argument(_flag(name), action=argparse.BooleanOptionalAction, help=meaning)
        else:
            group.add_argument(_flag(name), metavar="VALUE", help=meaning)


def load_settings(flags: Mapping[str, Any], environment: Mapping[str, str]) -> Settings:
    config_path = flags.get("config") or environment.get("SFOT_CONFIG")
    config = read_config(Path(config_path).expanduser()) if config_path else {}
    values, origins = {}, {}
    for name, field in Settings.model_fields.items():
        key = str(field.alias)
        offers = {f"{key} in {config_path}": config.get(key), key: environment.get(key), _flag(name): flags.get(name)}
        for origin, offer in offers.items():  # the last one wins
            if offer is not None and str(offer).strip():
                values[key], origins[key] = str(offer), origin
    return Settings.read(values, origins)
