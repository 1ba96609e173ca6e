"""A home under `bazaarghost up` or `demo`, with the real daemon."""

import re
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx
import psutil

from bazaarghost_dagster.base import processes
from bazaarghost_dagster.base.home import Home
from tests.support.pipeline import BAZAARGHOST, command, eventually

# Tests poll, and httpx would load every certificate for each request.
PLAIN_HTTP = {"timeout": 120, "trust_env": False, "verify": False}


@dataclass
class Running:
    home: Home
    process: subprocess.Popen
    output: str

    def url(self, label):
        return re.search(rf"^{label}: +(\S+)", self.output, re.MULTILINE)[1]

    def rpc(self, function, **arguments):
        reply = httpx.post(f"{self.url('Search')}/rest/v1/rpc/{function}", json=arguments, **PLAIN_HTTP)
        return reply.raise_for_status().json()

    def graphql(self, query, **variables):
        body = {"query": query, "variables": variables}
        reply = httpx.post(f"{self.url('Dagster UI')}/graphql", json=body, **PLAIN_HTTP)
        return reply.json()["data"]

    def processes(self, word):
        """This home's processes of that name, or whose command line holds the word."""
        return [process for process in processes.services(self.home) if word in _command_line(process)]


def _command_line(process):
    with suppress(psutil.Error):
        return [process.name(), *process.cmdline()]
    return []


@contextmanager
def running(home, *arguments, program=BAZAARGHOST, cwd=None):
    log = home.path.parent / f"{home.path.name}.out"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*program, *map(str, arguments)], env=home.child_environment(), stdout=output, stderr=output, cwd=cwd
        )
    try:
        eventually(lambda: "stops everything" in log.read_text() or process.poll() is not None, "the services")
        assert process.poll() is None, log.read_text()
        yield Running(home, process, log.read_text())
    finally:
        command(home, "down")
        process.wait(60)
