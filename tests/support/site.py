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
    # Tests outpace any person.
    environment = {"BAZAARGHOST_SEARCHES_PER_SECOND": "0"} | home.child_environment()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            greeting = server.stdout.readline()
            assert greeting.startswith("Serving"), "the server did not start"
            yield greeting.split()[-1]
        finally:
            server.terminate()


def first_second_played(video):
    return video.evaluate(
        """video => new Promise(resolve => {
            const check = () => video.played.length ? resolve(video.played.start(0)) : setTimeout(check, 30);
            check();
        })"""
    )


def take_reports(site):
    reports = site.database.rpc("read_reports")
    site.database.rpc("acknowledge_reports", {"ids": ",".join(str(report["id"]) for report in reports)})
    return [(report["kind"], report["vod_id"], report["slot"], report["suggested_name"]) for report in reports]
