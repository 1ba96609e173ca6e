"""Where the worker runs, and within what limits."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from bazaarghost_dagster.base.settings import BaseUrl, SettingsGroup


def _checked_job(name: str) -> str:
    if not re.fullmatch(r"projects/[\w.:-]+/locations/[\w-]+/jobs/[\w-]+", name):
        raise ValueError("it must read projects/PROJECT/locations/REGION/jobs/JOB")
    return name


class RunnerSettings(SettingsGroup):
    runner: Literal["local", "docker", "cloudrun"] = "local"

    worker_image: str | None = Field(default=None, pattern=r"^[A-Za-z0-9][\w./:@-]*$")
    docker_cpus: float = Field(default=1, ge=0.1, le=64)
    docker_memory_mb: int = Field(default=1024, ge=16)
    docker_network: str | None = None
    registry_username: str | None = None
    registry_password: SecretStr | None = None

    cloudrun_job: Annotated[str, AfterValidator(_checked_job)] | None = None
    cloudrun_chunks_per_task: int = Field(default=4, ge=1, le=48)
    cloudrun_poll_seconds: float = Field(default=10, ge=0.1, le=120)
    cloudrun_endpoint: BaseUrl | None = None
    google_credentials: str | None = Field(default=None, validation_alias="GOOGLE_APPLICATION_CREDENTIALS")

    overflow_backlog: int | None = Field(default=None, ge=0)
    overflow_daily_chunks: int = Field(default=200, ge=0)

    @property
    def overflows(self) -> bool:
        return self.overflow_backlog is not None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.runner == "docker" and not self.worker_image:
            raise ValueError("the docker runner needs BAZAARGHOST_WORKER_IMAGE")
        if bool(self.registry_username) != bool(self.registry_password):
            raise ValueError("BAZAARGHOST_REGISTRY_USERNAME and BAZAARGHOST_REGISTRY_PASSWORD go together")
        if (self.runner == "cloudrun" or self.overflows) and not self.cloudrun_job:
            raise ValueError("scanning on Cloud Run needs BAZAARGHOST_CLOUDRUN_JOB")
        if self.runner == "cloudrun" and self.overflows:
            raise ValueError("BAZAARGHOST_OVERFLOW_BACKLOG is for the local and docker runners")
        return self
