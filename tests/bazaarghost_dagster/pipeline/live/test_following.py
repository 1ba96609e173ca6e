"""The live run's loop with the real worker, in this process, while the double's clock is moved by hand."""

import sys
import time

import pytest

from bazaarghost_dagster.base import worker
from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.cli.search import search
from bazaarghost_dagster.demo.double import BAZAAR, CHATTING
from bazaarghost_dagster.demo.runs import Fight, Scene
from bazaarghost_dagster.demo.video import write_vod
from bazaarghost_dagster.pipeline.live import following
from bazaarghost_dagster.pipeline.scanning.recording import Outcome
from bazaarghost_dagster.stores.control import chunks, costs, followers, leases, streamers, vods
from bazaarghost_dagster.stores.control.database import column
from tests.support.pipeline import due_chunks, let_time_pass, published_matchups, row_of, vet

SCENES = [
    Scene(40, "Marrow", "gold", Fight(4, 3, "streamer", seconds=25)),
    Scene(292, "OnTheEdge", "gold", Fight(5, 4, "ghost", seconds=40)),
]
FOLLOWER = "1"
CRASHING_WORKER = """
import ctypes, resource, sys
from sfot import cli, worker
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
scan = worker.Worker._scan
worker.Worker._scan = lambda self, chunk: ctypes.string_at(0) if "{}_" in chunk.task.id else scan(self, chunk)
sys.exit(cli.main())
"""


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    return write_vod(tmp_path_factory.mktemp("stream"), 420, SCENES, heights=(360,), fps=2).parent


class Run:
    """Drives the loop until a condition holds."""

    def __init__(self, index, monkeypatch):
        self.index, self.condition, self.events = index, bool, []
        monkeypatch.setattr(following, "PUBLISH_EVERY_SECONDS", 0.2)
        monkeypatch.setattr(following, "_TURN_SECONDS", 0.1)
        turn = following._Run.turn
        monkeypatch.setattr(following._Run, "turn", lambda run: iter([*turn(run), None]))
        self.loop = following.follow_live(index.stores, "a run")

    def until(self, condition):
        deadline = time.monotonic() + 150
        while not condition():
            assert time.monotonic() < deadline, self.events
            self.events += [event for event in [next(self.loop)] if event is not None]

    def to_its_end(self):
        self.events += [event for event in self.loop if event is not None]


@pytest.fixture
def channel(index, twitch):
    index.home.values.update(twitch.messaging_environment(), SFOT_POLL_SECONDS="0.2", BAZAARGHOST_WINDOW_MINUTES="5")
    twitch.clock.freeze()
    vet(index.stores, channel := twitch.add_channel("streamer"))
    for scene in SCENES:
        follower = followers.enrol(index.control, "discord", FOLLOWER)
        followers.follow(index.control, follower, followers.Follow(scene.name, True, None))
    return channel


@pytest.fixture
def start(index, monkeypatch):
    runs = []
    yield lambda: runs.append(Run(index, monkeypatch)) or runs[-1]
    for run in runs:
        run.loop.close()


def test_a_fight_is_told_with_its_result_while_its_chunk_is_open(index, twitch, channel, media, start):
    vod, run = twitch.go_live(channel, media, started_ago=150), start()
    run.until(lambda: twitch.discord.messages_to(FOLLOWER))
    [message] = twitch.discord.messages_to(FOLLOWER)
    assert "Marrow lost to streamer on day 4." in message
    assert row_of(index.stores, "chunks", chunk_key=f"{vod.id}_000000_000300")["state"] in ("leased", "running")

    twitch.clock.advance(270)
    twitch.go_offline(channel)
    run.to_its_end()
    found = published_matchups(index.home, vod.id)
    assert [(each["name"], each["winner"]) for each in found] == [("Marrow", "streamer"), ("OnTheEdge", "ghost")]
    assert f"{found[1]['id']}  5    won" in index.run(search, "OnTheEdge", "--winner", "ghost", "--day", 5)
    assert "No matchup" in index.run(search, "OnTheEdge", "--winner", "streamer", "--all")
    assert len(twitch.discord.messages_to(FOLLOWER)) == 2
    assert row_of(index.stores, "chunks", chunk_key=f"{vod.id}_000000_000300")["search_delay"] > 0
    closed = [(each.chunk.span, each.problem) for each in run.events if isinstance(each, Outcome)]
    assert closed == [((0, 300), None), ((300, 600), None)]
    # Following is no measure of how long a scan takes.
    assert (costs.rates(index.control), column(index.control, "select p50_seconds from ops.run_time")) == ({}, [None])
    assert (due_chunks(index.stores), leases.holders(index.control), index.incidents()) == ([], [], [])


@pytest.mark.thorough
def test_a_new_run_takes_over_and_doubles_nothing(index, twitch, channel, media, start):
    vod, first = twitch.go_live(channel, media, started_ago=150), start()
    first.until(lambda: twitch.discord.messages_to(FOLLOWER))
    first.loop.close()
    before = index.published()

    second = start()
    second.until(lambda: not chunks.open_and_due(index.control))
    twitch.clock.advance(270)
    twitch.go_offline(channel)
    second.to_its_end()
    assert before.items() < index.published().items()
    assert (len(published_matchups(index.home, vod.id)), len(twitch.discord.messages_to(FOLLOWER))) == (2, 2)


def test_a_stream_that_opens_with_another_game_is_told_too(index, twitch, channel, media, start):
    twitch.go_live(channel, media, game=CHATTING, started_ago=20)
    run = start()
    run.until(lambda: any("live_streams" in getattr(event, "assets", ()) for event in run.events))
    twitch.change_game(channel, BAZAAR)
    twitch.clock.advance(130)
    streamers.call_for_refresh(index.control, channel.id)
    run.until(lambda: twitch.discord.messages_to(FOLLOWER))
    assert index.published_names() == ["Marrow"]


def test_a_worker_that_hangs_ends_the_run(index, twitch, channel, media, start, monkeypatch):
    twitch.go_live(channel, media, started_ago=20)
    run = start()
    run.until(lambda: any(chunk.state != "pending" for chunk in chunks.select(index.control, chunks.Selection())))
    monkeypatch.setattr(following.WarmWorker, "events", lambda _: iter(()))
    monkeypatch.setattr(following, "_SILENCE_SECONDS", 0.5)
    with pytest.raises(TransientError, match="printed nothing"):
        run.to_its_end()
    assert chunks.open_and_due(index.control)


def test_a_worker_that_cannot_start_rests_and_parks_nothing(index, twitch, channel, media, start, tmp_path):
    (tmp_path / "font.ttf").write_text("not a font")
    index.home.values["SFOT_FONT"] = str(tmp_path / "font.ttf")
    vod, run = twitch.go_live(channel, media, started_ago=100), start()
    run.until(index.incidents)
    turns = iter(range(20, -1, -1))
    run.until(lambda: not next(turns))
    assert (index.incidents(), vods.find(index.control, vod.id).parked_reason) == (["worker_unusable:local"], None)
    assert column(index.control, "select count(*) from control.attempts") == [1]


def test_a_broken_channel_delays_no_other_and_an_unvetted_one_is_let_go(index, twitch, channel, media, start):
    vet(index.stores, broken := twitch.add_channel("broken"))
    stuck = twitch.go_live(broken, media, started_ago=150)
    twitch.faults.add(host="cdn.example", path=f"/{stuck.id}/", status=503, delay=3)
    vod, run = twitch.go_live(channel, media, started_ago=150), start()
    run.until(lambda: published_matchups(index.home, vod.id))
    assert published_matchups(index.home, stuck.id) == []

    for each in (channel, broken):
        streamers.unvet(index.control, each.id)
    run.to_its_end()
    assert {chunk.state for chunk in chunks.select(index.control, chunks.Selection())} == {"pending"}


def test_a_bug_in_one_channels_refresh_stops_no_other(index, twitch, channel, media, start, monkeypatch):
    def refresh_only_the_good(stores, streamer_id):
        refresh(stores, {channel.id: channel.id}[streamer_id])

    vet(index.stores, broken := twitch.add_channel("broken"))
    refresh = following.live.refresh_channel
    monkeypatch.setattr(following.live, "refresh_channel", refresh_only_the_good)
    vod, run = twitch.go_live(channel, media, started_ago=150), start()
    run.until(lambda: published_matchups(index.home, vod.id))
    assert any(f"channel {broken.id}: KeyError" in getattr(event, "message", "") for event in run.events)


@pytest.mark.thorough
def test_a_stream_that_crashes_the_worker_is_left_to_the_backlog(index, twitch, channel, media, start, monkeypatch):
    def states():
        return column(index.control, "select state from control.chunks where vod_id = %s order by chunk_key", [bad.id])

    def crashes():
        return [each.chunk.start_second for each in run.events if isinstance(each, Outcome) and each.result.error]

    def pass_time(seconds):
        twitch.clock.advance(seconds)
        let_time_pass(index.stores, seconds)

    vet(index.stores, broken := twitch.add_channel("broken"))
    bad, good = twitch.go_live(broken, media, started_ago=100), twitch.go_live(channel, media, started_ago=100)
    monkeypatch.setattr(worker, "COMMAND", (sys.executable, "-c", CRASHING_WORKER.format(bad.id)))
    index.home.values["BAZAARGHOST_RETRY_SECONDS"] = "0.1"
    run = start()
    run.until(lambda: twitch.discord.messages_to(FOLLOWER) and crashes())
    assert (crashes(), states()) == ([0], ["pending"])

    pass_time(50)  # Its next chunk is given a try.
    run.until(lambda: len(crashes()) == 2)
    pass_time(310)
    run.until(lambda: len(states()) == 3 and len(twitch.discord.messages_to(FOLLOWER)) == 2)
    assert (crashes(), set(states()), chunks.open_and_due(index.control)) == ([0, 300], {"pending"}, [])
    assert f"{bad.id}_000000_000300" in due_chunks(index.stores)
    assert [each["name"] for each in published_matchups(index.home, good.id)] == ["Marrow", "OnTheEdge"]

    twitch.go_offline(broken)
    again = twitch.go_live(broken, media, started_ago=100)
    streamers.call_for_refresh(index.control, broken.id)
    run.until(lambda: published_matchups(index.home, again.id))
