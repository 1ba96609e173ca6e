"""The reference method, on a reel of our own."""

import sys
from pathlib import Path

import benchmarks.worker
from benchmarks.worker.reels import Plan, write_reel
from benchmarks.worker.scoring import run_trial


def test_each_screen_is_reported_once_with_its_rank_and_a_name(tmp_path, footage):
    reel = write_reel(tmp_path, footage, Plan(seed=1, matchups=2))
    script = Path(benchmarks.worker.__file__).with_name("reference.py")
    outcomes = run_trial(reel, [sys.executable, str(script), str(footage)]).outcomes

    assert [bool(each.label and each.found) for each in outcomes] == [True, True]
    assert all(each.found["rank"] == each.label["rank"] and each.found["name"] for each in outcomes)
