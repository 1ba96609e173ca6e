"""Run the public server for real."""

import subprocess
import sys
from contextlib import contextmanager

# Stays text if every layer does its job.
MARKUP = '<img src=x> & "quotes" </title>'


@contextmanager
def serving(home):
    """Yield the address of `bazaarghost serve`, without a final slash."""
    command = [sys.executable, "-m", "bazaarghost_dagster", "serve", "--port", "0"]
    with subprocess.Popen(command, env=home.child_environment(), stdout=subprocess.PIPE, text=True) as server:
        try:
            greeting = server.stdout.readline()
            assert greeting.startswith("Serving"), "the server did not start"
            yield greeting.split()[-1]
        finally:
            server.terminate()
