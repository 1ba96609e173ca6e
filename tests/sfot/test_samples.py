from itertools import pairwise

import pytest

from sfot.preview import spread_stretches
from sfot.records import Detection
from sfot.samples import Verdict, judge

WHOLE = ["Marrow", "pixel_fox7", "Quillon", "xiaoyu88", "Tin.Teapot", "Oddfellow", "SaltyBiscuit"]


def plate(name):
    """`Mar-` is cut off, `?` unreadable, `*` masked, and `~name` a poor reading."""
    state = {"?": "unreadable", "*": "masked"}.get(name, "partial" if name.endswith("-") else "complete")
    shown = None if name in "?*" else name.strip("-~")
    return Detection(time=0, name=shown, state=state, rank="gold", confidence=0.3 if name[0] == "~" else 0.99)


@pytest.mark.parametrize(
    ("names", "unseen", "verdict", "is_sure"),
    [
        ([], 0, Verdict.NO_GAME, False),
        (["NewSub"], 0, Verdict.TOO_FEW_FIGHTS, False),
        (["*"], 0, Verdict.TOO_FEW_FIGHTS, False),
        (WHOLE[:2], 0, Verdict.READS_WELL, False),
        (WHOLE[:6], 0, Verdict.READS_WELL, True),
        ([*WHOLE[:3], "*", "*"], 0, Verdict.READS_WELL, False),
        (WHOLE, 1, Verdict.READS_WELL, True),
        (WHOLE[:5], 1, Verdict.NO_PLATES, False),
        (WHOLE[:6], 2, Verdict.NO_PLATES, True),
        ([], 2, Verdict.NO_PLATES, True),
        (["NewSub"] * 2, 0, Verdict.SAME_NAME, False),
        (["NewSub"] * 3, 0, Verdict.SAME_NAME, True),
        (["NewSub", "newsub", "NewSuh"], 0, Verdict.SAME_NAME, True),
        ([*WHOLE[:4], "NewSub", "NewSub", "NewSub"], 0, Verdict.SAME_NAME, True),
        (["Mar-", "Mar-", "Mar-"], 0, Verdict.NAME_COVERED, True),
        ([*WHOLE[:4], "Sal-"], 0, Verdict.NAME_COVERED, False),
        (["Bo", "?", "~Xq1l"], 0, Verdict.NAME_COVERED, True),
        (["*"] * 6, 0, Verdict.NAME_COVERED, True),
        (["?", "?"], 1, Verdict.NAME_COVERED, True),
    ],
)
def test_the_verdict(names, unseen, verdict, is_sure):
    judgement = judge(list(map(plate, names)), unseen, saw_clock=False)
    assert (judgement.verdict, judgement.is_sure) == (verdict, is_sure)
    assert not any(name in judgement.reason for name in names if len(name) > 2)


def test_a_clock_with_no_fight_is_still_the_game():
    assert judge([], 0, saw_clock=True).verdict == Verdict.TOO_FEW_FIGHTS


def test_stretches_begin_in_the_middle_and_never_overlap():
    assert spread_stretches(10, 70) == [(10, 70)]
    assert sorted(spread_stretches(0, 720)) == [(0, 240), (240, 480), (480, 720)]
    long = spread_stretches(0, 8 * 3600)
    assert (long[0][0], len(long)) == (4 * 3600, 120)
    assert all(end <= start for (_, end), (start, _) in pairwise(sorted(long)))
    assert max(long[:5])[0] - min(long[:5])[0] > 4 * 3600
