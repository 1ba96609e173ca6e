"""A home's private Postgres cluster, run from the system's binaries."""

import json
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

import psutil

from bazaarghost_dagster.base.errors import MissingDependency, TransientError
from bazaarghost_dagster.base.files import last_lines, write_atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import LOOPBACK, free_port
from bazaarghost_dagster.base.settings import DatabaseSettings
from bazaarghost_dagster.stores.partners import DatabaseLost, lake_has_rows

USER = "bazaarghost"
_SYSTEM_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")
_STOP_SECONDS = 60


class Cluster:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = home.path / "postgres"
        self._data = self._folder / "data"
        self._access_file = home.path / "postgres.json"
        self._way_out = f"If the database is past saving, move {self._folder} away and run `bazaarghost restore`."

    def url(self) -> str:
        """Return the cluster's address, creating and starting it if need be."""
        with self._home.lock("postgres"):
            if self._postmaster() is None:
                programs = self.programs()
                if self.is_lost():
                    raise DatabaseLost.of(self._home)
                if not self._data.is_dir():
                    self._create(programs)
                self._start(programs)
            access = self._access()
        return f"postgresql://{USER}:{access['password']}@{LOOPBACK}:{access['port']}/postgres"

    def is_lost(self) -> bool:
        return not self._data.is_dir() and lake_has_rows(self._home)

    def is_running(self) -> bool:
        return self._postmaster() is not None

    def stop(self) -> bool:
        """Stop the cluster; return whether it was running."""
        if not self.is_running():
            return False
        with self._home.lock("postgres"):
            if postmaster := self._postmaster():
                postmaster.send_signal(signal.SIGINT)
            deadline = time.monotonic() + _STOP_SECONDS
            while self.is_running():
                if time.monotonic() > deadline:
                    raise TransientError(f"Postgres did not stop within {_STOP_SECONDS} s.")
                time.sleep(0.05)
        return True

    def programs(self) -> Path:
        """The folder of the Postgres binaries, of the cluster's own major version where it exists."""
        if configured := self._home.settings(DatabaseSettings).postgres_bin:
            if not (Path(configured) / "initdb").is_file():
                raise MissingDependency(f"Postgres is not installed in BAZAARGHOST_POSTGRES_BIN ({configured}).")
            return Path(configured)
        folders = [folder for pattern in _SYSTEM_FOLDERS for folder in sorted(Path("/").glob(pattern), reverse=True)]
        if on_path := shutil.which("initdb"):
            folders.append(Path(on_path).resolve().parent)
        folders = [folder for folder in folders if (folder / "initdb").is_file()]
        if not folders:
            raise MissingDependency(
                "Postgres is not installed: install it (Debian, Ubuntu: apt install postgresql) "
                "or set BAZAARGHOST_DATABASE_URL."
            )
        version_file = self._data / "PG_VERSION"
        version = version_file.read_text().strip() if version_file.is_file() else ""
        return next((folder for folder in folders if folder.parent.name.endswith(version)), folders[0])

    def _postmaster(self) -> psutil.Process | None:
        try:
            lines = (self._data / "postmaster.pid").read_text().splitlines()
            process = psutil.Process(int(lines[0]))
            # After a reboot the number may belong to something else, even another home's cluster.
            if process.status() != psutil.STATUS_ZOMBIE and self._label() in process.cmdline():
                return process
        except (OSError, IndexError, ValueError, psutil.Error):
            pass
        return None

    def _label(self) -> str:
        return f"cluster_name=bazaarghost-{self._data.stat().st_ino}"

    def _access(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._access_file.read_text()))
        except (OSError, ValueError):
            problem = f"{self._access_file}, which holds the Postgres password, is unreadable."
            raise MissingDependency(f"{problem} {self._way_out}") from None

    def _save_access(self, access: dict[str, Any]) -> None:
        write_atomically(self._access_file, json.dumps(access), mode=0o600)

    def _create(self, programs: Path) -> None:
        self._home.folder("postgres").chmod(0o700)
        password = secrets.token_hex(16)
        self._save_access({"password": password, "port": 0})
        # Built beside its place and renamed, so that an interrupted start leaves no half-made cluster.
        shutil.rmtree(self._folder / "new", ignore_errors=True)
        password_file = self._folder / "password"
        password_file.write_text(password)
        try:
            options = ["-U", USER, "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--pwfile={folder}/password"]
            self._run(programs / "initdb", "-D", "{folder}/new", *options)
        finally:
            password_file.unlink()
        (self._folder / "new").rename(self._data)

    def _start(self, programs: Path) -> None:
        access = self._access()
        access["port"] = free_port(access["port"])
        self._save_access(access)
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        options = f"-p {access['port']} -h {LOOPBACK} -c unix_socket_directories= -c jit=off -c {self._label()}"
        self._run(programs / "pg_ctl", "start", "-w", "-t", "300", "-D", "{folder}/data", "-o", options)

    def _run(self, program: Path, *arguments: str) -> None:
        """Run a Postgres program with `{folder}` filled in, as another user if we are root."""
        log_path = self._home.folder("logs") / "postgres.log"
        descriptor = os.open(self._folder, os.O_RDONLY)
        folder = str(self._folder)
        identity: dict[str, Any] = {}
        if os.geteuid() == 0:
            user = _unprivileged_user()
            os.chown(self._folder, user.pw_uid, user.pw_gid)
            identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            # That user may not pass through the folders above (/root is private), but can use an inherited descriptor.
            folder = f"/proc/self/fd/{descriptor}"
        try:
            with log_path.open("a") as log:
                finished = subprocess.run(
                    [str(program), *(argument.replace("{folder}", folder) for argument in arguments)],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd="/",
                    env={"PATH": os.defpath, "LC_ALL": "C"},
                    pass_fds=[descriptor],
                    start_new_session=True,
                    check=False,
                    **identity,
                )
        finally:
            os.close(descriptor)
        if finished.returncode and self._home.is_disk_full():
            raise TransientError(f"Postgres cannot start, because the disk is full: free some of {self._home.path}'s.")
        if finished.returncode:
            advice = self._way_out if self._data.is_dir() else ""
            raise TransientError(f"Postgres did not start. {log_path} ends: {last_lines(log_path, 5)} {advice}")


def _unprivileged_user() -> pwd.struct_passwd:
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")
