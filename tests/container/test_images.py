import json
import os
import re
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from bazaarghost_dagster.base.ports import free_port
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import task_list
from sfot.records import Task
from tests.support.cloud_run import CONTAINER
from tests.support.pipeline import eventually
from tests.support.twitch import SCENES

pytestmark = pytest.mark.container

LOCK = Path(__file__).parents[2] / "requirements/lock.txt"
LIST_PACKAGES = "import importlib.metadata as m; print(*(f'{d.name}=={d.version}' for d in m.distributions()))"


@contextmanager
def started(engine, target, arguments=None, **options):
    image = os.environ[f"TEST_{target.upper()}_IMAGE"]
    container = engine.containers.create(image, arguments, **{"network_mode": "none", **options})
    try:
        container.start()
        yield container
    finally:
        container.remove(force=True, v=True)


def output_of(engine, target, arguments, **options):
    with started(engine, target, arguments, **options) as container:
        assert container.wait()["StatusCode"] == 0, container.logs()
        return container.logs(stderr=False).decode()


def pins(text):
    return {(re.sub(r"[-_.]+", "-", name).lower(), version) for name, version in re.findall(r"(\S+)==(\S+)", text)}


@pytest.mark.parametrize("target", ["worker", "pipeline"])
def test_an_image_is_not_root_and_holds_only_locked_packages(engine, target):
    user, packages = output_of(
        engine, target, ["-c", f"import os; print(os.getuid()); {LIST_PACKAGES}"], entrypoint=["python"]
    ).splitlines()

    assert user != "0"
    assert [name for name, _ in pins(packages) - pins(LOCK.read_text())] == ["bazaarghost"]
    assert ("dagster==" in packages) == (target == "pipeline")


def test_the_worker_needs_no_network_and_writes_nothing(engine, vod_folder):
    mounts = {str(vod_folder): {"bind": "/video", "mode": "ro"}}

    printed = output_of(engine, "worker", ["run", "/video/master.m3u8"], volumes=mounts, read_only=True)

    lines = [json.loads(line) for line in printed.splitlines()]
    assert [line["name"] for line in lines if line["type"] == "detection"] == [scene.name for scene in SCENES]


def test_the_cloud_run_jobs_command_works_in_the_worker_image(engine, vod_folder, tmp_path):
    tasks = [Task(id=str(start), source="/video/master.m3u8", start=start, end=start + 30) for start in (0, 30)]
    (tmp_path / "tasks.jsonl").write_bytes(task_list(tasks))
    tmp_path.chmod(0o777)

    output_of(
        engine,
        "worker",
        CONTAINER["args"],
        entrypoint=CONTAINER["command"],
        environment={"BATCH": "/batch", "PUBLISH_SECONDS": 1, "CLOUD_RUN_TASK_INDEX": 1, "CLOUD_RUN_TASK_COUNT": 2},
        volumes=[f"{vod_folder}:/video:ro", f"{tmp_path}:/batch"],
    )

    lines = [json.loads(line) for line in (tmp_path / "1.jsonl").read_text().splitlines()]
    assert [line["name"] for line in lines if line["type"] == "detection"] == [SCENES[1].name]


def test_the_pipeline_serves_what_it_ingests_and_stops_cleanly(engine, twitch, vod):
    port = free_port()
    environment = {**twitch.environment(), "BAZAARGHOST_PORT": str(port)}
    with started(engine, "pipeline", environment=environment, network_mode="host", cap_drop=["ALL"]) as container:
        eventually(lambda: b"Ctrl-C" in container.logs() or container.reload() or container.status != "running", "`up`")
        assert container.status != "exited", container.logs()

        status, printed = container.exec_run(["bazaarghost", "ingest", vod.url])
        assert status == 0, printed
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as site:
            assert "<html" in site.get("/").text
            found = site.post("/rest/v1/rpc/search_matchups", json={"query": SCENES[0].name}).json()
        container.stop(timeout=60)

        assert [row["name"] for row in found] == [SCENES[0].name]
        assert container.wait()["StatusCode"] == 0, container.logs()
