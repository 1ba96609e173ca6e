"""`bazaarghost up` on the double, with the real daemon, sensors and worker. The tests share one `up`."""

import subprocess
import sys

import pytest

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import free_port
from bazaarghost_dagster.base.processes import is_alive
from bazaarghost_dagster.demo.double import BAZAAR, TwitchDouble
from bazaarghost_dagster.demo.runs import Fight, Scene
from bazaarghost_dagster.demo.video import write_vod
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import followers
from bazaarghost_dagster.stores.control.database import column
from tests.support.pipeline import command, eventually
from tests.support.running import running

# One begins just before a chunk's edge and one just after.
SCENES = [
    Scene(40, "Marrow", "gold", Fight(4, 3, "ghost", seconds=25)),
    Scene(297, "OnTheEdge", "silver", Fight(5, 3, "streamer")),
    Scene(430, "pixel_fox7", "legend", Fight(6, 4, "streamer")),
    Scene(601, "PastTheEdge", "bronze", Fight(7, 5, "streamer")),
    Scene(690, "Straggler", "diamond", Fight(8, 6, "streamer")),
]
NAMES = [scene.name for scene in SCENES]
SECONDS = 710

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    return write_vod(tmp_path_factory.mktemp("stream"), SECONDS, SCENES).parent


@pytest.fixture(scope="module")
def twitch():
    with TwitchDouble() as double:
        double.clock.freeze()
        yield double


@pytest.fixture(scope="module")
def system(tmp_path_factory, new_database, twitch):
    port = free_port()
    settings = {
        "BAZAARGHOST_DATABASE_URL": new_database(),
        "BAZAARGHOST_WINDOW_MINUTES": "5",
        "BAZAARGHOST_LIVE_POLL_SECONDS": "40",
        "BAZAARGHOST_RETRY_SECONDS": "1",
        "TWITCH_EVENTSUB_CALLBACK": f"http://127.0.0.1:{port}/eventsub",
    }
    home = Home(
        tmp_path_factory.mktemp("up") / "home", settings | twitch.environment() | twitch.messaging_environment()
    )
    with running(home, "up", "--port", port, "--ui-port", free_port()) as up:
        yield up


@pytest.fixture(scope="module")
def control(system):
    with open_stores(system.home) as stores:
        yield stores.control


@pytest.fixture(scope="module")
def channel(system, twitch):
    channel = twitch.add_channel("streamer")
    command(system.home, "streamers", "vet", channel.login)
    eventually(lambda: [each.status for each in twitch.eventsub.subscriptions] == ["enabled"] * 3, "subscriptions")
    return channel


def names(system, vod):
    return [matchup["name"] for matchup in system.rpc("vod_matchups", id=vod.id)]


def spans(control, vod):
    query = "select array[start_second, end_second] from control.chunks where vod_id = %s and state = 'done' order by 1"
    return column(control, query, [vod.id])


def follow(control, user):
    for name in NAMES:
        followers.follow(control, followers.enrol(control, "discord", user), followers.Follow(name, True, None))


def told(twitch, user):
    """The name in each line that they were sent."""
    lines = [line for message in twitch.discord.messages_to(user) for line in message.splitlines()]
    return sorted(name for line in lines for name in NAMES if name in line.replace("\\", ""))


def end_the_stream(system, control, twitch, channel, vod):
    twitch.clock.advance(SECONDS - 200)
    twitch.go_offline(channel)
    eventually(lambda: len(spans(control, vod)) == 3 and len(names(system, vod)) >= len(NAMES), "the tail")
    assert names(system, vod) == NAMES
    assert spans(control, vod)[:2] == [[0, 300], [300, 600]]


def test_a_plate_becomes_a_message_while_the_stream_runs(system, control, twitch, channel, media):
    follow(control, "1")
    vod = twitch.go_live(channel, media=media, started_ago=200)
    [message] = eventually(lambda: twitch.discord.messages_to("1"), "the message")
    assert "Marrow beat streamer on day 4." in message
    assert (names(system, vod), spans(control, vod)) == (["Marrow"], [])

    end_the_stream(system, control, twitch, channel, vod)
    assert system.rpc("search_matchups", query="OnTheEdge")[0]["time"] == pytest.approx(297, abs=3)
    eventually(lambda: told(twitch, "1") == sorted(NAMES), "one line for each matchup")
    materialized = "select partition from dagster.event_logs where dagster_event_type = 'ASSET_MATERIALIZATION'"
    eventually(lambda: f"{vod.id}_000000_000300" in column(control, materialized), "the first chunk's partition")


def test_services_are_forks_of_a_process_without_threads(system):
    (launcher,) = {system.processes(name)[0].parent() for name in ("daemon", "code-server", "console")}
    assert launcher.num_threads() == 1


def launch(system, job, config):
    query = """
        mutation ($job: String!, $config: RunConfigData) {
            launchRun(executionParams: {
                selector: {repositoryLocationName: "bazaarghost", repositoryName: "__repository__", jobName: $job},
                runConfigData: $config
            }) { __typename }
        }
    """
    assert system.graphql(query, job=job, config=config)["launchRun"] == {"__typename": "LaunchRunSuccess"}


def ended_backfills(control):
    return column(control, "select status from dagster.bulk_actions where status <> 'REQUESTED' order by id")


@pytest.mark.thorough
def test_backfills_from_the_ui_take_any_video_and_materialize_all_survives_its_expiry(
    system, control, twitch, vod_folder
):
    vod = twitch.add_vod(twitch.add_channel("stranger"), media=vod_folder)
    launch(system, "backfill_videos", {"ops": {"backfill": {"config": {"video": vod.url}}}})
    assert eventually(lambda: ended_backfills(control), "the backfill") == ["COMPLETED_SUCCESS"]
    assert eventually(lambda: names(system, vod), "its matchups") == ["Marrow", "pixel_fox7"]

    twitch.delete_vod(vod)
    nodes = system.graphql("{ assetNodes { assetKey { path } isMaterializable } }")["assetNodes"]
    everything = [node["assetKey"] for node in nodes if node["isMaterializable"]]
    system.graphql(
        """
        mutation ($assets: [AssetKeyInput!], $keys: [String!]) {
            launchPartitionBackfill(backfillParams: {assetSelection: $assets, partitionNames: $keys}) { __typename }
        }
        """,
        assets=everything,
        keys=[f"{vod.id}_000000_000060"],
    )
    eventually(lambda: len(ended_backfills(control)) == 2, "the second backfill")
    assert ended_backfills(control) == ["COMPLETED_SUCCESS"] * 2
    assert spans(control, vod) == [[0, 60]]


@pytest.mark.thorough
def test_a_run_that_is_cancelled_in_the_ui_ends_with_its_worker(system, control, twitch, channel, media):
    vod = twitch.go_live(channel, media=media, started_ago=200)
    holder = "select run_id from control.chunks join control.leases using (lease_id) where vod_id = %s and percent > 0"
    [run_id] = eventually(lambda: column(control, holder, [vod.id]), "the live run")
    [worker] = system.processes("--follow")
    system.graphql("mutation ($id: String!) { terminateRun(runId: $id) { __typename } }", id=run_id)
    status = "select status from dagster.runs where run_id = %s"
    eventually(lambda: column(control, status, [run_id]) == ["CANCELED"], "the run's end")
    eventually(lambda: not is_alive(worker), "the worker's end")
    end_the_stream(system, control, twitch, channel, vod)


@pytest.mark.thorough
def test_faults_and_kills_cost_no_matchup_and_double_none(system, control, twitch, channel, media):
    twitch.eventsub.duplicate_rate = 1
    twitch.revoke_tokens()
    for seed, (host, status) in enumerate([("api", 429), ("api", 500), ("gql", 503), ("usher", 503), ("cdn", 502)]):
        domain = {"usher": "usher.ttvnw.net", "cdn": "cdn.example"}.get(host, f"{host}.twitch.tv")
        twitch.faults.add(host=domain, status=status, rate=0.3, count=2, seed=seed)
    slow = twitch.faults.add(host="cdn.example", path=".ts", status=None, delay=1)
    twitch.eventsub.hold()
    follow(control, "2")
    vod = twitch.go_live(channel, media=media, started_ago=200)
    twitch.change_game(channel, BAZAAR)
    twitch.eventsub.release(reverse=True)

    def scanning():
        query = "select chunk_key from control.chunks where vod_id = %s and state = 'running'"
        return column(control, query, [vod.id]) and system.processes("sfot")

    eventually(scanning, "the worker")[0].kill()
    failed = "select 1 from dagster.runs where pipeline_name = 'follow_live' and status = 'FAILURE'"
    eventually(lambda: column(control, failed), "the loss")

    # As in a power cut: the launcher, the daemon, its code server, the run and the worker all go at once.
    eventually(scanning, "the second worker")
    (daemon,), (code_server,) = system.processes("daemon"), system.processes("code-server")
    for process in [daemon.parent(), daemon, code_server, *system.processes("run")]:
        process.kill()
    twitch.faults.remove(slow)
    eventually(lambda: names(system, vod), "the first fight")

    # As in a restart of Postgres: every connection is cut.
    others = "pid <> pg_backend_pid() and datname = current_database()"
    control.execute(f"select pg_terminate_backend(pid) from pg_stat_activity where {others}")
    twitch.eventsub.loss_rate = 1
    end_the_stream(system, control, twitch, channel, vod)
    eventually(lambda: told(twitch, "2") == sorted(NAMES), "one line for each matchup")


def test_the_supervisor_holds_no_copy_of_dagster():
    code = "import sys, bazaarghost_dagster.cli.services.supervisor; sys.exit('dagster' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_second_up_is_refused(system):
    assert "already running" in command(system.home, "up", status=7).stderr
