import os
from contextlib import closing

import docker
import pytest

from tests.support.runners import DockerRig, vod  # noqa: F401


@pytest.fixture
def engine():
    if "TEST_WORKER_IMAGE" not in os.environ:
        pytest.fail("Run these with `make test-container`, which builds the images and names the engine.")
    with closing(docker.from_env(timeout=300)) as client:
        yield client


@pytest.fixture
def rig(home, engine):
    return DockerRig(home)
