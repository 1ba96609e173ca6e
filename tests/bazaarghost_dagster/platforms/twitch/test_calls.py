import time

import pytest

from bazaarghost_dagster.base.ports import free_port
from bazaarghost_dagster.platforms.base import PlatformError
from bazaarghost_dagster.platforms.twitch import calls
from bazaarghost_dagster.platforms.twitch.helix import Helix
from sfot.errors import ErrorKind
from tests.support.twitch import settings_for

API = "api.twitch.tv"
PASSING = {
    "503": ({"status": 503}, ErrorKind.API_5XX),
    "hang-up": ({"hang_up": True}, ErrorKind.NETWORK),
    "half a body": ({"status": None, "truncate": True}, ErrorKind.NETWORK),
}


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(calls.time, "sleep", waited.append)
    return waited


@pytest.mark.parametrize(("fault", "kind"), PASSING.values(), ids=PASSING)
def test_retries_exactly_once(twitch, helix, fault, kind):
    twitch.faults.add(host=API, count=1, **fault)
    assert helix.game_id("The Bazaar")
    lasting = twitch.faults.add(host=API, **fault)
    with pytest.raises(PlatformError, match="Helix GET /games") as caught:
        helix.game_id("The Bazaar")
    assert (caught.value.kind, lasting.hits) == (kind, 2)


def test_a_slow_reply_times_out(twitch, no_pauses):
    twitch.faults.add(status=None, delay=30)
    with Helix(settings_for(twitch), timeout=0.05) as helix, pytest.raises(PlatformError, match="timed out"):
        helix.game_id("The Bazaar")


def test_waits_until_the_reset_which_is_a_moment_not_a_delay(twitch, helix, waits):
    twitch.faults.add(host=API, status=429, count=1, headers={"Ratelimit-Reset": str(int(time.time()) + 40)})
    assert helix.game_id("The Bazaar")
    assert waits == [pytest.approx(38, abs=3)]


def test_waits_are_bounded_in_length_and_number(twitch, helix, waits):
    twitch.faults.add(host=API, status=429, headers={"Ratelimit-Remaining": "0", "Ratelimit-Reset": "99999999999"})
    with pytest.raises(PlatformError) as caught:
        helix.game_id("The Bazaar")
    assert (caught.value.status, waits) == (429, [61, 61, 61])


def test_a_429_with_points_left_is_not_waited_for(twitch, helix):
    fault = twitch.faults.add(host=API, status=429, headers={"Ratelimit-Remaining": "700"})
    with pytest.raises(PlatformError) as caught:
        helix.game_id("The Bazaar")
    assert (caught.value.kind, fault.hits) == (ErrorKind.API_4XX, 1)


def test_gets_through_a_real_bucket(twitch, helix):
    twitch.quirks.rate_limit, twitch.quirks.rate_window_seconds = 3, 0.5
    assert len(helix.users(ids=[twitch.add_channel(f"c{number}").id for number in range(400)])) == 400
    assert twitch.requests(API)[-1].status == 200


def test_loopback_ignores_the_environments_proxy(twitch, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    with Helix(settings_for(twitch)) as helix:
        assert helix.game_id("The Bazaar")
