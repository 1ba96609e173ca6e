"""Checks of the settings, and of what this machine has installed."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import CONFIG_FILE, Home
from bazaarghost_dagster.base.ports import is_loopback
from bazaarghost_dagster.base.settings import DatabaseSettings
from bazaarghost_dagster.base.wording import size
from bazaarghost_dagster.base.worker import worker_settings
from bazaarghost_dagster.cli.doctor_checks.findings import Broken, Doubtful, Finding, Skipped, check
from bazaarghost_dagster.cli.services.addresses import AddressSettings
from bazaarghost_dagster.cli.services.settings_check import GROUPS, check_settings, stray_keys
from bazaarghost_dagster.pipeline.health.disk import disk_shortage, disk_usage
from bazaarghost_dagster.pipeline.health.kinds import DISK_NEARLY_FULL, kind_of
from bazaarghost_dagster.pipeline.health.settings import check_exposure
from bazaarghost_dagster.pipeline.scanning.runners.selection import check_worker, runners_in_use
from bazaarghost_dagster.stores.postgres.cluster import Cluster
from sfot.errors import SfotError
from sfot.settings import load_settings
from sfot.vision.typeface import find_font


def machine_findings(home: Home) -> Iterator[Finding]:
    for examine in (_spelling, _dagster_ui, _folder, _disk, _postgres, _font, _tesseract):
        yield examine(home)
    yield from _runner_findings(home)


@check("Settings", "Every setting is valid.", f"Correct them in the environment, or in the home's {CONFIG_FILE}.")
def settings_finding(home: Home) -> str:
    problems = []
    # `check_settings` stops at the first problem, so each group is also read alone.
    attempts: list[Callable[[], object]] = [partial(home.settings, group) for group in GROUPS]
    attempts += [partial(check_settings, home)]
    attempts += [lambda: check_exposure(home, home.settings(AddressSettings).console_host)]
    for attempt in attempts:
        try:
            attempt()
        except (BadInput, SfotError) as error:
            problems.append(str(error))
    if problems:
        raise Broken(" ".join(dict.fromkeys(problems)))
    return "All are valid."


@check("Spelling", "Every key of ours is a setting.", "Rename a misspelt key, and delete one that is no longer used.")
def _spelling(home: Home) -> str:
    if strays := stray_keys(home):
        raise (Broken if any(key.is_mistake for key in strays) else Doubtful)(" ".join(map(str, strays)))
    return "No key looks misspelt."


@check(
    "Dagster UI",
    "Only this machine can reach it.",
    "Unset BAZAARGHOST_UI_HOST and use an SSH tunnel. In a container, publish its port on 127.0.0.1 alone, "
    "as deploy/compose.yaml does.",
)
def _dagster_ui(home: Home) -> str:
    host = home.settings(AddressSettings).ui_host
    if home.values.get("BAZAARGHOST_POSTGRES_PASSWORD"):  # which only Compose has
        raise Skipped("Compose decides who reaches it, and deploy/compose.yaml publishes it on 127.0.0.1 alone.")
    if not is_loopback(host):
        raise Doubtful(f"It listens on {host} and has no password: whoever reaches it can run any job.")
    return f"It listens on {host}."


@check("Home", "BAZAARGHOST_HOME is a folder that this user can write.", "Choose another, or change its owner.")
def _folder(home: Home) -> str:
    nearest = next(path for path in (home.path, *home.path.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise Broken(f"{nearest} is not a writable folder.")
    return f"{home.path}{'' if nearest == home.path else ' will be made at first use'}."


@check("Disk", "There is room to work.", kind_of(DISK_NEARLY_FULL).advice)
def _disk(home: Home) -> str:
    if shortage := disk_shortage(home):
        raise Broken(shortage)
    return f"{size(disk_usage(home)['free_bytes'])} free."


@check("Postgres programs", "initdb and pg_ctl are installed.", "Debian, Ubuntu: apt install postgresql")
def _postgres(home: Home) -> str:
    if home.settings(DatabaseSettings).database_url:
        raise Skipped("BAZAARGHOST_DATABASE_URL names a server.")
    return f"In {Cluster(home).programs()}."


@check("Font", "Noto Serif Bold is installed.", "Debian, Ubuntu: apt install fonts-noto-core. Or set SFOT_FONT.")
def _font(home: Home) -> str:
    return f"{find_font(load_settings({}, worker_settings(home)).font)}."


@check("Tesseract", "tesseract is on the PATH.", "Debian, Ubuntu: apt install tesseract-ocr")
def _tesseract(home: Home) -> str:
    if path := shutil.which("tesseract"):
        return f"{path}."
    with suppress(SfotError):
        if load_settings({}, worker_settings(home)).ocr_engine == "tesseract":
            raise Broken("It is not, and SFOT_OCR_ENGINE asks for it.")
    raise Doubtful("It is not, so doubtful names get no second opinion.")


def _runner_findings(home: Home) -> Iterator[Finding]:
    expected = "It can start a worker."
    remedy = "Install or set what is named. docs/reference/runners.md lists what each runner needs."
    try:
        names = runners_in_use(home)
    except BadInput as error:
        yield Finding("Runner settings", "failed", expected, str(error), remedy)
        return
    for name in names:
        yield check(f"{name.capitalize()} runner", expected, remedy)(_runner)(home, name)


def _runner(home: Home, name: str) -> str:
    check_worker(home, name)
    return "Ready."
