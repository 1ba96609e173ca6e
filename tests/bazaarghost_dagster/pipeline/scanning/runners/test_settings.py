import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.cli.doctor_checks.machine import machine_findings
from bazaarghost_dagster.cli.services.settings_check import check_settings
from tests.support.cloud_run import JOB


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"RUNNER": "kubernetes"}, "BAZAARGHOST_RUNNER"),
        ({"RUNNER": "docker"}, "BAZAARGHOST_WORKER_IMAGE"),
        ({"RUNNER": "cloudrun"}, "BAZAARGHOST_CLOUDRUN_JOB"),
        ({"OVERFLOW_BACKLOG": "100"}, "BAZAARGHOST_CLOUDRUN_JOB"),
        ({"CLOUDRUN_JOB": "worker"}, "projects/PROJECT/locations/REGION/jobs/JOB"),
        ({"RUNNER": "cloudrun", "CLOUDRUN_JOB": JOB, "OVERFLOW_BACKLOG": "1"}, "for the local and docker runners"),
        ({"REGISTRY_PASSWORD": "hush"}, "BAZAARGHOST_REGISTRY_USERNAME"),
        ({"DOCKER_CPUS": "0"}, "BAZAARGHOST_DOCKER_CPUS"),
    ],
    ids=["runner", "no image", "no job", "overflow to no job", "job", "overflow from the cloud", "no user", "no CPU"],
)
def test_a_bad_setting_is_named_at_the_start_and_by_the_diagnosis(bare_home, values, named):
    bare_home.values.update({f"BAZAARGHOST_{key}": value for key, value in values.items()})

    with pytest.raises(BadInput, match=named) as raised:
        check_settings(bare_home)

    about_runners = [each for each in machine_findings(bare_home) if "runner" in each.name.lower()]
    assert [(each.name, each.found) for each in about_runners] == [("Runner settings", str(raised.value))]
    assert "hush" not in str(raised.value)
