"""Unseen fights: their frames, and the rescan of their stretches. The worker's lines are made up."""

import base64
import os
from dataclasses import replace

import httpx
import pytest

from bazaarghost_dagster.apps.console.app import create_app
from bazaarghost_dagster.cli.backlog import rescan
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.scanning import backlog, mending, unseen_frames
from bazaarghost_dagster.pipeline.scanning.batch import scan_lease
from bazaarghost_dagster.stores.control import chunks, costs, leases
from sfot import WORKER_VERSION
from sfot.records import BoardCard, Gap, Result, Still, UnseenFight
from tests.support.ops import served
from tests.support.pipeline import attempt, due_chunks, finish, seen

FIGHTS = (UnseenFight(start=400, end=408, day=2), UnseenFight(start=900, end=909, day=3))
ACROSS_THE_EDGE = UnseenFight(start=1794, end=1803, day=4)


def stills(*fights):
    return tuple(Still(time=fight.start + 3, jpeg=base64.b64encode(b"picture").decode()) for fight in fights)


class Worker:
    """Finds those of its plates that begin in a task's window."""

    def __init__(self, *plates, **fields):
        self.plates, self.fields, self.windows = plates, fields, []

    def run(self, tasks, cancelled):
        for task in tasks:
            self.windows.append((task.start, task.end))
            yield from (replace(plate, chunk=task.id) for plate in self.plates if task.start <= plate.time < task.end)
            window = {"chunk": task.id, "source": task.source, "start": task.start, "end": task.end}
            cost = {"wall_seconds": 1, "fetched_bytes": 1000}
            yield Result(status="complete", worker_version=WORKER_VERSION, **window, **cost, **self.fields)


def scan(index, worker):
    lease = leases.claim(index.control, due_chunks(index.stores), "backlog", "local", 60)
    return list(scan_lease(index.stores, lease, lambda: worker))


@pytest.fixture
def keys(index):
    index.catalog(chunks=2)
    first, second = due_chunks(index.stores)
    unseen = (*FIGHTS, ACROSS_THE_EDGE)
    attempt(index.stores, first, seen(100, "Early", day=1), unseen_fights=unseen, unseen_frames=stills(*unseen))
    attempt(index.stores, second, seen(2500, "Late", day=5), profile_digest="old")
    return first, second


def frames_on_disk(index):
    return sorted(float(path.stem.rpartition("@")[2]) for path in index.home.path.glob("unseen/*"))


def scans(index):
    return index.stores.lake.scans.read([index.control.execute("select vod_id from control.vods").fetchone()["vod_id"]])


def test_only_the_stretches_are_scanned_and_the_rest_stays_as_it_was(index, keys):
    before = [each for scan in scans(index) for each in scan.matchups]
    assert frames_on_disk(index) == [403, 903, 1797]
    assert "Queued 2 chunks (0:00:51 of video)" in index.run(rescan, "--unseen", "--queue")
    scan(index, worker := Worker(seen(402, "Found", day=2), seen(1801, "Across", day=4)))

    assert worker.windows == [(398, 410), (898, 911), (1792, 1805), (1792, 1805)]
    first, second = sorted(scans(index), key=lambda scan: scan.key)
    assert [[each.name for each in scan.matchups] for scan in (first, second)] == [
        ["Early", "Found"],
        ["Across", "Late"],
    ]
    assert all(each in first.matchups + second.matchups for each in before)
    assert (first.unseen_fights, first.fights_on_clock, second.fights_on_clock) == (FIGHTS[1:], 3, 2)
    assert (first.gaps, second.gaps, second.profile_digest) == ((), (), "old")
    assert frames_on_disk(index) == [903]
    assert [(c.state, c.stretches) for c in chunks.named(index.control, keys)] == [("done", None)] * 2
    assert costs.rates(index.control) == {}


def test_a_stretch_that_could_not_be_fetched_is_tried_again_as_a_stretch(index, keys):
    backlog.rescan_unseen(index.stores, chunks.Selection())
    scan(index, Worker(gaps=(Gap(start=400, end=410, reason="HTTP 503"),)))
    first, _ = chunks.named(index.control, keys)
    assert (first.state, first.seconds_to_scan, len(first.unseen_fights)) == ("pending", 38, 3)
    assert "HTTP 503" in first.error_message


def test_a_whole_rescan_overrules_stretches_and_is_never_cut_down_to_them(index, keys):
    backlog.rescan_unseen(index.stores, chunks.Selection())
    backlog.rescan(index.stores, chunks.Selection(), everything=True)
    assert backlog.rescan_unseen(index.stores, chunks.Selection()) == []
    scan(index, worker := Worker(seen(100, "Early"), seen(2500, "Late")))
    assert worker.windows == [(0, 1800), (1800, 3600)]


@pytest.mark.parametrize("hidden", ["streamer", "video"])
def test_hiding_takes_the_frames(index, keys, hidden):
    (chunk,) = chunks.named(index.control, keys[:1])
    if hidden == "streamer":
        moderation.set_streamer_hidden(index.stores, chunk.streamer_id, True)
    else:
        moderation.set_video_hidden(index.stores, chunk.vod_id, True)
    assert frames_on_disk(index) == []
    assert index.run(rescan, "--unseen") == "Nothing to scan.\n"


def test_frames_are_capped_and_age_out(index, keys, monkeypatch):
    oldest, middle, _ = sorted(index.home.path.glob("unseen/*"), key=lambda path: float(path.stem.rpartition("@")[2]))
    for path, days in ((oldest, 31), (middle, 1)):
        os.utime(path, (0, path.stat().st_mtime - days * 86_400))
    unseen_frames.tidy(index.stores)
    assert frames_on_disk(index) == [903, 1797]
    monkeypatch.setattr(unseen_frames, "MOST_OF_A_VIDEO", 1)
    unseen_frames.tidy(index.stores)
    assert frames_on_disk(index) == [1797]


def test_a_newer_catalogue_could_improve_only_boards_that_are_not_whole(index):
    index.catalog(chunks=5)
    whole, unknown, unread, empty, current = keys = due_chunks(index.stores)
    known = (BoardCard(slot=0, size=1, id="kite", name="Kite"),)
    attempt(index.stores, whole, seen(100, "A", board=known, streamer_board=()))
    attempt(index.stores, unknown, seen(1900, "B", board=known, streamer_board=(replace(known[0], id=None),)))
    attempt(index.stores, unread, seen(3700, "C"))
    attempt(index.stores, empty)
    attempt(index.stores, current, seen(7300, "D"))
    assert backlog.outdated(index.stores, chunks.named(index.control, keys)) == []

    (index.home.folder("cards") / "index.npz").write_bytes(b"cards")
    finish(index.stores, current, seen(7300, "D"), cards_digest=backlog._cards_digest(index.home))
    for choose in (backlog.rescan_for_cards, backlog.rescan):
        assert chunks.keys_of(choose(index.stores, chunks.Selection(), dry_run=True)) == [unknown, unread]


def test_the_console_shows_only_kept_frames_and_refuses_a_bad_mark_in_words(index, keys):
    (miss, *_) = mending.misses(index.stores)
    (frame,) = miss.frames
    with served(create_app(index.home)) as url, httpx.Client(base_url=url, trust_env=False) as console:
        assert "3 fights" in console.get("/patch").text
        assert console.get("/patch/frame", params={"frame": frame}).content == b"picture"
        for other in ("console.token", "unseen/../console.token", "unseen/1@1.jpg", ""):
            for path in ("/patch/frame", "/patch/mark"):
                assert console.get(path, params={"frame": other}).status_code == 404
        good = {"frame": frame, "rank": "gold", "x": 60, "y": 70, "scope": "everyone", "day": str(miss.day)}
        for bad, complaint in [
            ({"x": "nan"}, "from 0 to 100"),
            ({"rank": "tin"}, "Choose the rank"),
            ({"day": ""}, "needs the day"),
            ({"day": "2999-01-01"}, "that day or an earlier one"),
        ]:
            assert complaint in console.get("/patch/mark", params=good | bad).text


def test_a_fight_whose_plate_lies_in_a_chunk_that_is_not_rescanned_stays_unseen(index, keys):
    index.control.execute("update control.chunks set state = 'failed' where chunk_key = %s", [keys[1]])
    backlog.rescan_unseen(index.stores, chunks.Selection())
    scan(index, Worker(seen(402, "WithoutADay"), seen(1801, "Across", day=4)))
    first = index.stores.lake.scans.read([keys[0].partition("_")[0]])[0]
    assert [(each.name, each.day) for each in first.matchups] == [("Early", 1), ("WithoutADay", 2)]
    assert (first.unseen_fights, first.fights_on_clock) == ((FIGHTS[1], ACROSS_THE_EDGE), 4)
