import pytest

from bazaarghost_dagster.cli.running import Jobs
from bazaarghost_dagster.orchestration.instance import open_instance


@pytest.fixture
def pipeline(stores):
    with open_instance(stores.home) as instance:
        yield Jobs(stores, instance)
