"""The Cloud Run job and its bucket, through Google's clients. deploy/cloudrun/job.yaml is the other half.

A batch is one execution, and one folder in the bucket: `tasks.jsonl` goes in, with any cards and weights;
`I.jsonl` and `I.log` come out of task I.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import google.auth
from google.api_core import exceptions as api_errors
from google.api_core.retry import Retry
from google.auth import exceptions as auth_errors
from google.auth.credentials import AnonymousCredentials
from google.cloud import run_v2, storage
from google.cloud.storage.exceptions import DataCorruption
from google.oauth2.service_account import Credentials

from bazaarghost_dagster.base.errors import MissingDependency, TransientError
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import runner_failure, worker_crash
from sfot.records import Failure

_ONCE: dict[str, Any] = {"timeout": 30, "retry": None}
_WITH_RETRIES: dict[str, Any] = {"timeout": 30, "retry": Retry(initial=0.5, timeout=15)}
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_RECENT_EXECUTIONS = 100


@dataclass(frozen=True)
class _Volume:
    bucket: str
    mount_path: str


class CloudRunJob:
    """Calls raise `TransientError` while Google is unreachable, and `MissingDependency` if the operator must act."""

    def __init__(self, settings: RunnerSettings) -> None:
        if settings.cloudrun_job is None:
            raise MissingDependency("BAZAARGHOST_CLOUDRUN_JOB is no longer set.")
        self._name = settings.cloudrun_job
        self._poll_seconds = settings.cloudrun_poll_seconds
        endpoint = settings.cloudrun_endpoint
        options: dict[str, Any] = {
            "credentials": _credentials(settings),
            "client_options": {"api_endpoint": endpoint} if endpoint else None,
        }
        self._jobs = run_v2.JobsClient(transport="rest", **options)
        self._executions = run_v2.ExecutionsClient(transport="rest", **options)
        self._tasks = run_v2.TasksClient(transport="rest", **options)
        self._storage = storage.Client(project=self._name.split("/")[1], **options)

    def upload(self, batch: str, path: str, content: bytes) -> None:
        bucket = self._storage.bucket(self._volume.bucket)
        with _translated_errors(f"write to the bucket {bucket.name}"):
            bucket.blob(f"{batch}/{path}").upload_from_string(content, "application/octet-stream", **_WITH_RETRIES)

    def start(self, batch: str, task_count: int, environment: Mapping[str, str], *, dry_run: bool = False) -> str:
        """Returns the execution's name. It is not retried, as a request whose answer was lost may have started one."""
        values = {**environment, "BATCH": self.folder(batch), "PUBLISH_SECONDS": f"{self._poll_seconds:g}"}
        container = {"env": [{"name": name, "value": value} for name, value in values.items()]}
        overrides = {"container_overrides": [container], "task_count": task_count}
        with _translated_errors(f"run {self._name}"):
            operation = self._jobs.run_job(
                {"name": self._name, "overrides": overrides, "validate_only": dry_run}, **_ONCE
            )
        return "" if dry_run else str(operation.metadata.name)

    def endings(self, execution: str, task_count: int) -> dict[int, int | Failure]:
        """How each task that is over ended, by its index."""
        with _translated_errors(f"follow {execution}"):
            state = self._executions.get_execution(name=execution, **_ONCE)
            tasks = self._tasks.list_tasks(parent=execution, **_ONCE)
            endings = {task.index: _ending(task) for task in tasks if task.completion_time and task.start_time}
        if not state.completion_time:
            return endings
        why = next((each.message for each in state.conditions if each.type_ == "Completed"), "") or "no reason given"
        never_ran = runner_failure(f"Cloud Run did not start the worker in {execution.rpartition('/')[2]}: {why}")
        return {index: endings.get(index, never_ran) for index in range(task_count)}

    def grown_files(self, batch: str, sizes: Mapping[str, int]) -> dict[str, bytes]:
        """The content of each named file that is now larger than its given size."""
        bucket, grown = self._storage.bucket(self._volume.bucket), {}
        with _translated_errors(f"read the bucket {bucket.name}"):
            for blob in bucket.list_blobs(prefix=f"{batch}/", **_ONCE):
                name = blob.name.rpartition("/")[2]
                if name in sizes and blob.size > sizes[name]:
                    # By name, since the generation that was listed may have been replaced already.
                    grown[name] = bucket.blob(blob.name).download_as_bytes(**_ONCE)
        return grown

    def cancel(self, batch: str) -> None:
        """Finds the execution by its batch, which works even if we never learned its name."""
        folder = self.folder(batch)
        with _translated_errors(f"cancel an execution of {self._name}"):
            for execution in islice(self._executions.list_executions(parent=self._name, **_ONCE), _RECENT_EXECUTIONS):
                values = [each.value for container in execution.template.containers for each in container.env]
                if folder in values and not execution.completion_time:
                    # It may have ended in the meantime.
                    with suppress(api_errors.BadRequest):
                        self._executions.cancel_execution(name=execution.name, **_ONCE)

    def delete_files(self, batch: str) -> None:
        bucket = self._storage.bucket(self._volume.bucket)
        with _translated_errors(f"delete from the bucket {bucket.name}"):
            for blob in list(bucket.list_blobs(prefix=f"{batch}/", **_ONCE)):
                with suppress(api_errors.NotFound):
                    bucket.blob(blob.name).delete(**_ONCE)

    def folder(self, batch: str) -> str:
        """As the tasks see it."""
        return f"{self._volume.mount_path}/{batch}"

    @cached_property
    def _volume(self) -> _Volume:
        with _translated_errors(f"read {self._name}"):
            template = self._jobs.get_job(name=self._name, **_WITH_RETRIES).template.template
        buckets = {volume.name: volume.gcs.bucket for volume in template.volumes if volume.gcs.bucket}
        for mount in (mount for container in template.containers for mount in container.volume_mounts):
            if mount.name in buckets:
                return _Volume(buckets[mount.name], mount.mount_path)
        raise MissingDependency(f"{self._name} mounts no bucket: create it with deploy/cloudrun/create.sh.")


def _ending(task: run_v2.Task) -> int | Failure:
    attempt = task.last_attempt_result
    if attempt.exit_code or not (attempt.status.code or attempt.term_signal):
        return attempt.exit_code
    return worker_crash(f"Cloud Run ended the worker: {attempt.status.message or f'signal {attempt.term_signal}'}")


def _credentials(settings: RunnerSettings) -> Any:
    if settings.cloudrun_endpoint:
        # Never send a real token to a double.
        return AnonymousCredentials()  # type: ignore[no-untyped-call]
    try:
        if key_file := settings.google_credentials:
            return Credentials.from_service_account_file(key_file, scopes=_SCOPES)  # type: ignore[no-untyped-call]
        return google.auth.default(_SCOPES)[0]
    except (auth_errors.GoogleAuthError, AttributeError, OSError, ValueError):
        raise MissingDependency(
            "Google's credentials are missing or unreadable: "
            "set GOOGLE_APPLICATION_CREDENTIALS to the file of a service account's key."
        ) from None


@contextmanager
def _translated_errors(action: str) -> Iterator[None]:
    try:
        yield
    except (api_errors.TooManyRequests, api_errors.ServerError) as error:
        raise TransientError(f"Cannot {action} just now ({_reason(error)}).") from None
    except api_errors.NotFound as error:
        raise MissingDependency(f"Cannot {action} ({_reason(error)}): check BAZAARGHOST_CLOUDRUN_JOB.") from None
    except api_errors.GoogleAPICallError as error:
        raise MissingDependency(
            f"Cannot {action} ({_reason(error)}): deploy/cloudrun/create.sh sets up the job and grants the roles."
        ) from None
    except auth_errors.RefreshError:
        raise MissingDependency("Google refused the credentials: check GOOGLE_APPLICATION_CREDENTIALS.") from None
    except (api_errors.RetryError, auth_errors.TransportError, DataCorruption, OSError) as error:
        raise TransientError(f"Cannot {action}: no sound answer from Google ({type(error).__name__}).") from None


def _reason(error: api_errors.GoogleAPICallError) -> str:
    try:
        return f"{error.code}: {error.response.json()['error']['message'].rstrip('.')}"
    except (AttributeError, KeyError, TypeError, ValueError):
        return f"status {error.code}"
