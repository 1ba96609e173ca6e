"""`python -m ... ARGUMENTS` is `dagster api grpc ARGUMENTS` that also keeps house.

The duties need the code that this process holds anyway. In one of their own they would take 70 MB more.
"""

import runpy
import sys

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.orchestration.clock import mend_future_times
from bazaarghost_dagster.orchestration.housekeeping import housekeeping
from bazaarghost_dagster.orchestration.instance import open_instance


def main() -> None:
    home = Home.from_environment()
    mend_future_times(home)  # `up` starts the daemon only once we listen.
    sys.argv[1:1] = ["api", "grpc"]
    with open_instance(home) as instance, housekeeping(home, instance):
        runpy.run_module("dagster", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
