"""Run the `sfot` command inside the test's process, which spares each test the start-up."""

import json
import logging
import os
import signal
import socketserver
from dataclasses import dataclass
from unittest import mock

import pytest

from sfot.cli import main


@dataclass
class Outcome:
    status: int
    lines: list[dict]
    logs: list[dict]

    def of_type(self, kind):
        return [line for line in self.lines if line["type"] == kind]

    @property
    def names(self):
        return [line["name"] for line in self.of_type("detection")]

    @property
    def result(self):
        (result,) = self.of_type("result")
        return result

    @property
    def error(self):
        """The one line of a failed command."""
        (line,) = self.logs
        assert line["level"] == "error"
        return line


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def sfot(capfd):
    """`sfot("run", source, KEY="value")`: the keywords go into the environment."""
    root = logging.getLogger()

    def run(*words, **environment):
        capfd.readouterr()
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        with (
            mock.patch.dict(os.environ, {"SFOT_BACKOFF": "0"} | environment),
            mock.patch.object(root, "handlers", []),
            # A double in this process would print about clients that hang up, amid the worker's own log.
            mock.patch.object(socketserver.BaseServer, "handle_error"),
        ):
            level = root.level
            try:
                status = main([str(word) for word in words])
            finally:
                root.setLevel(level)
                logging.captureWarnings(False)
                for number, handler in handlers.items():
                    signal.signal(number, handler)
        return Outcome(status, *map(json_lines, capfd.readouterr()))

    return run
