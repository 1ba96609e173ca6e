"""What the Docker runner adds to the contract."""

import base64
import os
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import dagster as dg
import pytest

from bazaarghost_dagster.base.errors import MissingDependency
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.orchestration.docker_pipes import launcher
from bazaarghost_dagster.pipeline.scanning.runners.selection import check_worker, make_runner
from bazaarghost_dagster.stores.control.database import column, open_control
from sfot.records import Task
from tests.support.pipeline import command, search_json
from tests.support.runners import LocalRig, detections, outcomes, results, stalling_vod, task, until_scanning
from tests.support.twitch import SCENES

pytestmark = pytest.mark.container


@pytest.mark.parametrize("ocr_engine", ["ppocr", "tesseract"])
def test_the_container_gives_the_detections_of_a_local_process(rig, vod, ocr_engine):
    rig.home.values["SFOT_OCR_ENGINE"] = ocr_engine
    local = LocalRig(Home(rig.home.path, {**rig.home.values, "BAZAARGHOST_RUNNER": "local"}))
    tasks = [task(vod, "whole", 0, 60)]

    found = detections(rig.scan(tasks))

    assert len(found) == len(SCENES)
    assert found == detections(local.scan(tasks))


def test_ingest_publishes_the_same_from_a_container(rig, vod, tmp_path, new_database):
    changes = {"BAZAARGHOST_RUNNER": "local", "BAZAARGHOST_DATABASE_URL": new_database()}
    local = Home(tmp_path / "local", {**rig.home.values, **changes})

    finished = command(rig.home, "ingest", vod.url)
    command(local, "ingest", vod.url)

    for scene in SCENES:
        (there,), (here,) = search_json(rig.home, scene.name), search_json(local, scene.name)
        assert all(there[field] == here[field] for field in ("name", "time", "rank", "confidence", "url"))
    with open_control(rig.home) as control:
        assert column(control, "select runner from control.attempts") == ["docker"]
    assert "pipes" not in finished.stderr.lower()
    assert rig.workers() == []


def test_the_container_is_limited_and_is_given_no_secret(rig, twitch, vod, vod_folder):
    rig.home.values.update(BAZAARGHOST_DOCKER_CPUS="1.5", BAZAARGHOST_DOCKER_MEMORY_MB="700")
    events = rig.events([task(stalling_vod(rig.home, twitch, vod_folder), "busy")])
    until_scanning(events, "busy")

    (container,) = rig.workers()
    events.close()

    limits = container.attrs["HostConfig"]
    assert (limits["CpuQuota"] / limits["CpuPeriod"], limits["Memory"]) == (1.5, 700 * 2**20)
    assert rig.home.values["TWITCH_CLIENT_SECRET"] not in str(container.attrs)
    assert rig.home.values["BAZAARGHOST_DATABASE_URL"] not in str(container.attrs)


def test_running_out_of_memory_is_reported_as_such(rig, vod):
    rig.home.values["BAZAARGHOST_DOCKER_MEMORY_MB"] = "40"

    events = rig.scan([task(vod, "first"), task(vod, "second")])

    assert outcomes(events) == {"first": "internal", "second": "stopped"}
    assert "out of memory at 40 MB: raise BAZAARGHOST_DOCKER_MEMORY_MB" in results(events)["first"].error.message
    assert rig.workers() == []


def test_a_long_line_arrives_whole(rig):
    name = "x" * 100_000

    assert outcomes(rig.scan([Task(id=name, source="ftp://nowhere.invalid/")])) == {name: "usage"}


def test_a_run_over_the_largest_range_of_partitions_is_a_clean_pipes_session(rig):
    keys, events = [uuid.uuid4().hex for _ in range(200)], []
    tasks = [Task(id=key, source=f"ftp://nowhere.invalid/{uuid.uuid4()}", profile={"scale": 1}) for key in keys]

    @dg.asset(partitions_def=dg.StaticPartitionsDefinition(keys), backfill_policy=dg.BackfillPolicy.single_run())
    def scanned(context: dg.AssetExecutionContext):
        events.extend(make_runner(rig.home, "docker", launcher(context)).run(tasks, threading.Event()))
        yield dg.MaterializeResult()

    with dg.DagsterInstance.ephemeral() as instance:
        tags = {"dagster/asset_partition_range_start": keys[0], "dagster/asset_partition_range_end": keys[-1]}
        run = dg.materialize([scanned], instance=instance, tags=tags)
        said = [entry.user_message for entry in instance.all_logs(run.run_id) if "[pipes]" in entry.user_message]

    assert outcomes(events) == dict.fromkeys(keys, "usage")
    assert said == ["[pipes] external process successfully opened dagster pipes."]


def test_an_image_that_is_not_the_worker_fails_the_check(rig):
    rig.home.values["BAZAARGHOST_WORKER_IMAGE"] = os.environ["TEST_PIPELINE_IMAGE"]

    with pytest.raises(MissingDependency, match="is not the worker of this release"):
        check_worker(rig.home)
    assert rig.workers() == rig.markers() == []


class _Registry(BaseHTTPRequestHandler):
    """It holds no image, and says so only to those with the password."""

    def do_GET(self):
        admitted = self.headers.get("Authorization") == f"Basic {base64.b64encode(b'ghost:hush').decode()}"
        if admitted:
            self.server.admitted.append(self.path)
        self.send_response(401 if not admitted else 200 if self.path == "/v2/" else 404)
        self.send_header("WWW-Authenticate", 'Basic realm="registry"')
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.mark.parametrize(("password", "pulls"), [("hush", True), ("hushed", False)], ids=["right", "wrong"])
def test_a_missing_image_is_pulled_with_the_credentials(rig, password, pulls):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Registry) as registry:
        registry.admitted = []
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        image = f"localhost:{registry.server_port}/ghost/worker:1.2.3"
        rig.home.values.update(
            BAZAARGHOST_WORKER_IMAGE=image,
            BAZAARGHOST_REGISTRY_USERNAME="ghost",
            BAZAARGHOST_REGISTRY_PASSWORD=password,
        )

        with pytest.raises(MissingDependency) as raised:
            check_worker(rig.home)
        problem = str(raised.value)
        registry.shutdown()

    assert ("/v2/ghost/worker/manifests/1.2.3" in registry.admitted) == pulls, problem
    assert problem.startswith(f"Docker cannot run {image}: ")
    assert "hush" not in problem
    assert rig.markers() == []
