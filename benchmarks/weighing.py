"""What one process costs."""

import subprocess
import sys
import time
from dataclasses import dataclass

# A process started from this one would report this one's memory as its peak, so a small one stands between.
_BETWEEN = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "use = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(use.ru_utime + use.ru_stime, use.ru_maxrss, use.ru_oublock); sys.exit(status)"
)


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    written_mb: float


def weigh(home, command):
    """Postgres's share is not counted."""
    began = time.perf_counter()
    arguments = [sys.executable, "-c", _BETWEEN, *map(str, command)]
    use = subprocess.check_output(arguments, env=home.child_environment(), stdin=subprocess.DEVNULL)
    cpu, kilobytes, blocks = map(float, use.split())
    return Cost(time.perf_counter() - began, cpu, kilobytes / 1024, blocks * 512 / 1e6)
