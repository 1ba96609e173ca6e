"""Without an engine. The contract suite and tests/container run against a real one."""

import pytest

from bazaarghost_dagster.base.errors import MissingDependency
from bazaarghost_dagster.pipeline.scanning.runners.selection import check_worker
from sfot.records import Task
from tests.support.runners import Rig, outcomes, results


@pytest.fixture
def no_engine(bare_home, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/from-the-environment")
    bare_home.values.update(
        BAZAARGHOST_RUNNER="docker", BAZAARGHOST_WORKER_IMAGE="localhost/worker", DOCKER_HOST=f"unix://{tmp_path}/none"
    )
    return Rig(bare_home)


def test_an_engine_that_is_away_blames_no_chunk(no_engine):
    events = no_engine.scan([Task(id="first", source="1"), Task(id="second", source="2")])

    assert outcomes(events) == {"first": "dependency", "second": "stopped"}
    assert results(events)["first"].error.message.startswith("Cannot reach Docker at unix://")
    assert no_engine.markers() == []


def test_the_check_names_the_socket_the_cause_and_the_remedy(no_engine):
    with pytest.raises(MissingDependency, match=r"/none \(.+\): start it, let this user use it, or set DOCKER_HOST"):
        check_worker(no_engine.home)
