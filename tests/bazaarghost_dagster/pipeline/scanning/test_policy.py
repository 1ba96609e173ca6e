import pytest

from bazaarghost_dagster.base.backoff import backoff
from bazaarghost_dagster.pipeline.scanning.policy import Verdict, judge
from bazaarghost_dagster.pipeline.settings import SchedulingSettings, backlog_slots
from sfot.errors import ErrorKind
from sfot.records import Failure

SETTINGS = SchedulingSettings()


def failure(kind, transient):
    return Failure(kind=kind, message="", transient=transient)


@pytest.mark.parametrize(
    ("error", "has_gaps", "earlier", "expected"),
    [
        pytest.param(None, False, 3, Verdict("done", 0), id="success forgets failures"),
        pytest.param(None, True, 0, Verdict("pending", 1, 30), id="gaps are retried"),
        pytest.param(failure(ErrorKind.NETWORK, True), False, 2, Verdict("pending", 3, 120), id="transient backs off"),
        pytest.param(failure(ErrorKind.NETWORK, True), False, 9, Verdict("failed", 10), id="attempts are capped"),
        pytest.param(
            failure(ErrorKind.UNAVAILABLE, False), False, 0, Verdict("failed", 1, 0, True), id="permanent parks"
        ),
        pytest.param(failure(ErrorKind.INTERNAL, False), False, 0, Verdict("pending", 1, 30), id="a bug parks nothing"),
        pytest.param(failure(ErrorKind.STOPPED, True), False, 9, Verdict("pending", 9), id="a stop is not counted"),
        pytest.param(failure(ErrorKind.DEPENDENCY, False), False, 9, Verdict("pending", 9), id="nor is a bad install"),
    ],
)
def test_verdicts(error, has_gaps, earlier, expected):
    assert judge(error, has_gaps, earlier, SETTINGS, was_whole=False) == expected


@pytest.mark.parametrize(("kind", "transient"), [(ErrorKind.NETWORK, True), (ErrorKind.UNAVAILABLE, False)])
def test_giving_up_on_a_rescan_leaves_the_chunk_done(kind, transient):
    assert judge(failure(kind, transient), False, 9, SETTINGS, was_whole=True).state == "done"


def test_backoff_doubles_up_to_its_cap():
    assert [backoff(failures, 30, 3600) for failures in (0, 1, 2, 3, 7, 8, 9999)] == [0, 30, 60, 120, 1920, 3600, 3600]


@pytest.mark.parametrize(("cores", "configured", "expected"), [(1, 4, 1), (2, 4, 1), (8, 4, 4), (4, 9, 3)])
def test_the_backlog_leaves_a_core_free(cores, configured, expected):
    assert backlog_slots(cores, configured) == expected
