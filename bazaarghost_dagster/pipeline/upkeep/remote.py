"""The folder that BAZAARGHOST_BACKUP_REMOTE names, in any store that rclone knows."""

import json
import re
import subprocess
from pathlib import Path

from bazaarghost_dagster.base.errors import MissingDependency, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.upkeep.settings import UpkeepSettings

# The setting may hold a key, and anyone can read a command line. So rclone gets it in the environment, as an alias.
_ALIAS = "bazaarghostbackups"
_OPTION = re.compile(r""",\w+(?:=("(?:[^"]|"")*"|'(?:[^']|'')*'|[^,:]*))?""")
_PATIENCE = {
    "RCLONE_CONTIMEOUT": "15s",
    "RCLONE_TIMEOUT": "2m",
    "RCLONE_RETRIES": "1",
    "RCLONE_LOW_LEVEL_RETRIES": "3",
}
_NO_SUCH_FOLDER = 3  # rclone's exit status
_SHORTEST_SECRET = 8  # hiding a shorter value would garble ordinary words


class Remote:
    def __init__(self, home: Home, address: str) -> None:
        alias = f"RCLONE_CONFIG_{_ALIAS.upper()}"
        self._environment = (
            _PATIENCE | home.child_environment() | {f"{alias}_TYPE": "alias", f"{alias}_REMOTE": address}
        )
        self._secrets = [value.strip("\"'") for value in _OPTION.findall(address)]
        self._secrets += [value for key, value in home.values.items() if re.match(r"RCLONE_.*(KEY|PASS|TOKEN)", key)]
        self.label = _OPTION.sub("", address)

    @classmethod
    def of(cls, home: Home) -> "Remote | None":
        address = home.settings(UpkeepSettings).backup_remote
        return cls(home, address.get_secret_value()) if address else None

    def sizes(self) -> dict[str, int]:
        """Of the files in it, by name."""
        listed = self._run("list", "lsjson", "--files-only", "--no-modtime", "--no-mimetype", f"{_ALIAS}:")
        return {each["Name"]: each["Size"] for each in json.loads(listed)}

    def put(self, path: Path, name: str) -> None:
        """rclone compares the size and, where the store gives one, the checksum of what arrived."""
        self._run("write to", "copyto", "--ignore-times", str(path.absolute()), f"{_ALIAS}:{name}")

    def get(self, name: str, path: Path) -> None:
        self._run("read from", "copyto", f"{_ALIAS}:{name}", str(path.absolute()))

    def delete(self, name: str) -> None:
        self._run("delete from", "deletefile", f"{_ALIAS}:{name}")

    def _run(self, action: str, command: str, *arguments: str) -> str:
        try:
            finished = subprocess.run(
                ["rclone", command, "--quiet", "--ask-password=false", *arguments],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )
        except FileNotFoundError:
            raise MissingDependency(
                "BAZAARGHOST_BACKUP_REMOTE needs rclone. Debian, Ubuntu: apt install rclone"
            ) from None
        if command == "lsjson" and finished.returncode == _NO_SUCH_FOLDER:
            return "[]"
        if finished.returncode:
            raise TransientError(f"Cannot {action} {self.label}. rclone says: {self._reason(finished.stderr)}")
        return finished.stdout

    def _reason(self, log: str) -> str:
        """Its last entry, without the time."""
        for secret in self._secrets:
            log = log.replace(secret, "***") if len(secret) >= _SHORTEST_SECRET else log
        last = re.split(r"^\d{4}/\d\d/\d\d [\d:]{8} ", log, flags=re.MULTILINE)[-1]
        return " ".join(last.replace(f"{_ALIAS}:", self.label).split())[:400]
