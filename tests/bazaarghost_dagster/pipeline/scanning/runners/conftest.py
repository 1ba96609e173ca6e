import pytest

from bazaarghost_dagster.base.home import Home
from tests.support.cloud_run import cloud_run  # noqa: F401
from tests.support.runners import CloudRunRig, DockerRig, LocalRig, vod  # noqa: F401


@pytest.fixture
def bare_home(tmp_path):
    """A home without a database."""
    return Home(tmp_path / "home", {})


@pytest.fixture
def cloud(home, cloud_run):  # noqa: F811
    return CloudRunRig(home, cloud_run)


@pytest.fixture(params=["local", "cloudrun", pytest.param("docker", marks=pytest.mark.container)])
def rig(request, home):
    if request.param == "cloudrun":
        return request.getfixturevalue("cloud")
    return DockerRig(home) if request.param == "docker" else LocalRig(home)
