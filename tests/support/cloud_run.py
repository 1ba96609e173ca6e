"""Cloud Run Jobs and Cloud Storage on one loopback port. A task runs the command in deploy/cloudrun/job.yaml."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
import yaml

JOB = "projects/ghost/locations/europe-west1/jobs/worker"
BUCKET = "ghost-batches"
DEFINITION = yaml.safe_load((Path(__file__).parents[2] / "deploy/cloudrun/job.yaml").read_text())
EXECUTION = DEFINITION["spec"]["template"]["spec"]
(CONTAINER,) = EXECUTION["template"]["spec"]["containers"]
_PAGE_SIZE = 2  # small, so that every listing is paged


class Refusal(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


@dataclass
class Fault:
    """Answers requests whose "METHOD path" matches with `status`; with `after`, only once they have had effect."""

    pattern: str
    status: int
    count: float = float("inf")
    after: bool = False


@dataclass
class RunningTask:
    process: subprocess.Popen
    verdict: str | None = None  # why the system ended it

    def end(self, verdict, number=signal.SIGTERM):
        self.verdict = verdict
        with suppress(ProcessLookupError):
            (os.killpg if number == signal.SIGKILL else os.kill)(self.process.pid, number)

    def describe(self, index):
        task = {"index": index, "startTime": _now()}
        if (status := self.process.poll()) is None:
            return task
        if self.verdict:
            result = {"status": {"code": 8, "message": self.verdict}}
        else:
            result = {"status": {"code": 10, "message": "The container exited."}, "exitCode": status} if status else {}
        return task | {"completionTime": _now(), "lastAttemptResult": result}


@dataclass
class Execution:
    name: str
    environment: list[dict]
    failure: str | None
    tasks: list[RunningTask] = field(default_factory=list)
    cancelled: bool = False

    @property
    def is_over(self):
        return all(task.process.poll() is not None for task in self.tasks)

    def describe(self):
        execution = {"name": self.name, "template": {"containers": [{"env": self.environment}]}}
        if self.is_over:
            execution |= {"completionTime": _now(), "conditions": [{"type": "Completed", "message": self.failure}]}
        return execution


class CloudRunDouble(ThreadingHTTPServer):
    """The bucket is a folder, which the job says is its mount."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.bucket = folder, folder / "bucket"
        self.bucket.mkdir(parents=True)
        self.executions, self.faults = [], []
        self.start_failure = None  # such as a missing image
        self.job_environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}
        self.mounts_bucket = True

    def settings(self):
        return {
            "BAZAARGHOST_CLOUDRUN_JOB": JOB,
            "BAZAARGHOST_CLOUDRUN_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "BAZAARGHOST_CLOUDRUN_POLL_SECONDS": "0.2",
        }

    def running(self):
        return [task for execution in self.executions for task in execution.tasks if task.process.poll() is None]

    def objects(self):
        return sorted(str(path.relative_to(self.bucket)) for path in self.bucket.rglob("*") if path.is_file())

    def answer(self, request, query, body):
        execution = rf"/v2/{JOB}/executions/worker-(\d+)"
        routes = {
            f"GET /v2/{JOB}": self._job,
            f"POST /v2/{JOB}:run": lambda: self._run(json.loads(body)),
            f"GET /v2/{JOB}/executions": lambda: _page(
                "executions", [each.describe() for each in reversed(self.executions)], query
            ),
            f"GET {execution}": lambda number: self.executions[int(number)].describe(),
            f"GET {execution}/tasks": lambda number: _page(
                "tasks", [task.describe(index) for index, task in enumerate(self.executions[int(number)].tasks)], query
            ),
            f"POST {execution}:cancel": lambda number: self._cancel(self.executions[int(number)]),
            f"POST /upload/storage/v1/b/{BUCKET}/o": lambda: self._upload(body),
            f"GET /storage/v1/b/{BUCKET}/o": lambda: _page(
                "items", [self._object(name) for name in self.objects() if name.startswith(query["prefix"])], query
            ),
            f"GET /download/storage/v1/b/{BUCKET}/o/(.+)": lambda name: (self.bucket / name).read_bytes(),
            f"DELETE /storage/v1/b/{BUCKET}/o/(.+)": lambda name: (self.bucket / name).unlink() or {},
        }
        for pattern, route in routes.items():
            if match := re.fullmatch(pattern, request):
                with suppress(FileNotFoundError):
                    return route(*match.groups())
        raise Refusal(404, "Resource not found.")

    def _job(self):
        mounts = [{"name": "batches", "mountPath": str(self.bucket)}] if self.mounts_bucket else []
        task = {"volumes": [{"name": "batches", "gcs": {"bucket": BUCKET}}], "containers": [{"volumeMounts": mounts}]}
        return {"name": JOB, "template": {"template": task}}

    def _run(self, request):
        if EXECUTION.get("parallelism", 0) > request["overrides"]["taskCount"]:
            raise Refusal(400, "Parallelism must not exceed the task count.")
        if request.get("validateOnly"):
            return {"name": "operations/dry"}
        count, (override,) = request["overrides"]["taskCount"], request["overrides"]["containerOverrides"]
        execution = Execution(f"{JOB}/executions/worker-{len(self.executions)}", override["env"], self.start_failure)
        environment = self.job_environment | {each["name"]: each["value"] for each in override["env"]}
        for index in range(0 if self.start_failure else count):
            process = subprocess.Popen(
                [*CONTAINER["command"], *CONTAINER["args"]],
                env=environment | {"CLOUD_RUN_TASK_INDEX": str(index), "CLOUD_RUN_TASK_COUNT": str(count)},
                cwd=tempfile.mkdtemp(dir=self.folder),
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            execution.tasks.append(RunningTask(process))
        self.executions.append(execution)
        metadata = {"@type": "type.googleapis.com/google.cloud.run.v2.Execution", "name": execution.name}
        return {"name": "operations/run", "metadata": metadata}

    def _cancel(self, execution):
        if execution.is_over:
            raise Refusal(400, "The execution is not running.")
        execution.cancelled = True
        for task in execution.tasks:
            if task.process.poll() is None:
                task.end("Cancelled by user.")
        return {"name": "operations/cancel"}

    def _upload(self, body):
        boundary = b"\r\n" + body.partition(b"\r\n")[0]
        metadata, content = (part.partition(b"\r\n\r\n")[2] for part in body.split(boundary)[:2])
        name = json.loads(metadata)["name"]
        (self.bucket / name).parent.mkdir(parents=True, exist_ok=True)
        (self.bucket / name).write_bytes(content)
        return self._object(name)

    def _object(self, name):
        return {"name": name, "bucket": BUCKET, "size": str((self.bucket / name).stat().st_size)}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        url = urlsplit(self.path)
        request = f"{self.command} {unquote(url.path)}"
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = next((each for each in self.server.faults if each.count and re.search(each.pattern, request)), None)
        try:
            if fault is None or fault.after:
                status, answer = 200, self.server.answer(request, query, body)
            if fault:
                fault.count -= 1
                raise Refusal(fault.status, "Permission denied." if fault.status == 403 else "Try again.")
        except Refusal as refusal:
            status, answer = refusal.status, {"error": {"code": refusal.status, "message": refusal.message}}
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = _serve

    def log_message(self, *arguments):
        pass


def _page(key, items, query):
    start = int(query.get("pageToken", 0))
    end = start + _PAGE_SIZE
    return {key: items[start:end]} | ({"nextPageToken": str(end)} if end < len(items) else {})


def _now():
    return datetime.now(UTC).isoformat()


@pytest.fixture
def cloud_run(tmp_path):
    with CloudRunDouble(tmp_path / "cloud") as double:
        threading.Thread(target=double.serve_forever, args=[0.01], daemon=True).start()
        yield double
        double.shutdown()
        for task in double.running():
            task.end("The test is over.", signal.SIGKILL)
            task.process.wait()
