"""Run `bazaarghost up` against the Twitch double, and watch what its processes use."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from bazaarghost_dagster.base import processes
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import free_port
from bazaarghost_dagster.demo.double import Channel, TwitchDouble
from bazaarghost_dagster.pipeline.catalog import vetting
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import streamers
from bazaarghost_dagster.stores.control.database import open_control, scalar

_COMMAND = [sys.executable, "-m", "bazaarghost_dagster"]


@dataclass
class Rig:
    folder: Path
    twitch: TwitchDouble
    home: Home
    _up: "subprocess.Popen[bytes] | None" = None

    def start(self) -> None:
        log = self.folder / "up.out"
        with log.open("w") as output:
            self._up = subprocess.Popen(
                [*_COMMAND, "up"], env=self.home.child_environment(), stdout=output, stderr=output
            )
        up = self._up
        wait_for(lambda: "stops everything" in log.read_text() or up.poll() is not None, "up", 300)
        if up.poll() is not None:
            raise SystemExit(log.read_text())

    def run(self, *arguments: str, check: bool = True) -> "subprocess.CompletedProcess[str]":
        environment = self.home.child_environment()
        return subprocess.run([*_COMMAND, *arguments], env=environment, check=check, stdout=subprocess.PIPE, text=True)

    def stop(self) -> None:
        self.run("down")
        if self._up:
            self._up.wait()

    def vet(self, channels: list[Channel]) -> None:
        with open_stores(self.home) as stores:
            for streamer in vetting.resolve(stores, [channel.login for channel in channels]).values():
                streamers.vet(stores.control, streamer.streamer_id)

    def ask(self, query: str) -> Any:
        with open_control(self.home) as control:
            return scalar(control, query)

    def postgres(self) -> psutil.Process:
        return psutil.Process(int((self.home.path / "postgres/data/postmaster.pid").read_text().split()[0]))

    def named(self, word: str) -> list[psutil.Process]:
        found = []
        for process in processes.services(self.home):
            with suppress(psutil.Error):
                found += [process] * (word in [process.name(), *process.cmdline()])
        return found

    def trees(self) -> dict[str, list[psutil.Process]]:
        assert self._up
        roots = {"services": psutil.Process(self._up.pid), "postgres": self.postgres()}
        return {name: [root, *root.children(recursive=True)] for name, root in roots.items()}

    def cpu_seconds(self) -> dict[str, float]:
        """Ended processes count too, through their parents."""
        return {name: _total(tree, lambda process: sum(process.cpu_times()[:4])) for name, tree in self.trees().items()}


def proportional_mb(processes: list[psutil.Process]) -> float:
    """Shared pages are split among the processes that map them."""
    return _total(processes, lambda process: process.memory_full_info().pss / 1e6)


def _total(processes: list[psutil.Process], measure: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            total += measure(process)
    return total


def wait_for(condition: Callable[[], object], what: str, seconds: float, every: float = 0.5) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"Gave up waiting for {what} after {seconds:.0f} s.")
        time.sleep(every)


@contextmanager
def open_rig(settings: Mapping[str, str]) -> Iterator[Rig]:
    """A throwaway home with its own Postgres. None of the operator's settings reach it."""
    for key in [
        key for key in os.environ if key.startswith(("BAZAARGHOST_", "SUPABASE_", "TWITCH_", "SFOT_", "DISCORD_"))
    ]:
        del os.environ[key]
    with tempfile.TemporaryDirectory() as folder, TwitchDouble() as twitch:
        ports = {f"BAZAARGHOST_{name}": str(free_port()) for name in ("PORT", "UI_PORT", "CONSOLE_PORT")}
        callback = {"TWITCH_EVENTSUB_CALLBACK": f"http://127.0.0.1:{ports['BAZAARGHOST_PORT']}/eventsub"}
        rig = Rig(
            Path(folder),
            twitch,
            Home(
                Path(folder, "home"),
                {**twitch.environment(), **twitch.messaging_environment(), **ports, **callback, **settings},
            ),
        )
        try:
            yield rig
        finally:
            rig.stop()
