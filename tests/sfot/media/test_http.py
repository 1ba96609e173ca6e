import gzip
import socket
import threading
import time
from contextlib import ExitStack, closing, suppress

import pytest

from sfot.errors import ErrorKind, SfotError
from sfot.media.http import Fetcher, Request, shown
from sfot.settings import Settings


@pytest.fixture
def fetcher():
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(closing(Fetcher(Settings(**settings))))


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the fetcher means to wait, which then pass at once."""
    seconds = []
    monkeypatch.setattr(Fetcher, "_pause", lambda _, wait: (wait and seconds.append(wait)) or 0)
    return seconds


@pytest.fixture
def endless_url():
    """Gives the URL of a reply without a length that repeats `piece` for as long as anyone listens."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve(piece, pause):
            with suppress(OSError), server.accept()[0] as connection:
                connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                while True:
                    connection.sendall(piece)
                    time.sleep(pause)

        def start(piece, pause=0):
            threading.Thread(target=serve, args=(piece, pause), daemon=True).start()
            return f"http://127.0.0.1:{server.getsockname()[1]}/"

        yield start


def test_retries_back_off_with_jitter(twitch, fetcher, waits):
    twitch.faults.add(status=503)

    with pytest.raises(SfotError, match=r"HTTP 503 from http://\S+/a$"):
        fetcher(retries=4, backoff=1).get(Request(f"{twitch.base_url}/a?token=secret", 100))
    shares = [wait / 2**retry for retry, wait in enumerate(waits)]
    assert len(set(shares)) == 4
    assert all(0.5 <= share <= 1.5 for share in shares)


@pytest.mark.parametrize(("asked", "waited"), [("7", 7), ("86400", 30)])
def test_retry_after_is_heeded_within_reason(twitch, fetcher, waits, asked, waited):
    twitch.faults.add(status=429, headers={"Retry-After": asked}, count=1)
    twitch.faults.add(status=200, body="fine")

    assert fetcher().get(Request(f"{twitch.base_url}/a", 100)).body == b"fine"
    assert waits == [waited]


def test_a_permanent_failure_is_not_retried(twitch, fetcher):
    fault = twitch.faults.add(status=400)

    with pytest.raises(SfotError) as raised:
        fetcher().get(Request(f"{twitch.base_url}/a", 100))
    assert (raised.value.kind, raised.value.transient, fault.hits) == (ErrorKind.API_4XX, False, 1)


@pytest.mark.parametrize("limit", [{"requests_per_second": 0.1}, {"megabytes_per_second": 1e-4}], ids=str)
def test_rate_limits(twitch, fetcher, waits, limit):
    twitch.faults.add(status=200, body=bytes(1000))
    limited = fetcher(**limit)
    for _ in range(4):
        limited.get(Request(f"{twitch.base_url}/a", 1000))

    assert 25 < waits[-1] <= 40
    assert limited.fetched_bytes == 4000


def test_a_redirect_loop_ends(twitch, fetcher):
    twitch.faults.add(status=302, headers={"Location": "/again"})

    with pytest.raises(SfotError, match="more than 5 redirects"):
        fetcher().get(Request(f"{twitch.base_url}/a", 100))


def test_a_refused_redirect_is_named_without_its_secrets(twitch, fetcher):
    twitch.faults.add(status=302, headers={"Location": "unknown://user:secret@127.0.0.1/a?token=secret"})

    with pytest.raises(SfotError, match=r"refused to follow 'unknown://127\.0\.0\.1/a':"):
        fetcher().get(Request(f"{twitch.base_url}/a", 100))


@pytest.mark.parametrize(("ending", "length"), [("", 200), (".eyj", len("http://host/"))], ids=["plain", "signed"])
def test_a_playlists_longest_address_can_be_shown(ending, length):
    assert len(shown(f"http://host/{'eyj' * 5000}{ending}")) == length


def test_an_endless_reply_is_cut_off_at_the_limit(endless_url, fetcher):
    with pytest.raises(SfotError, match="larger than the limit of 1 MB"):
        fetcher().get(Request(endless_url(bytes(65536)), 1_000_000))


def test_a_compressed_reply_counts_as_what_it_expands_to(twitch, fetcher):
    twitch.faults.add(status=200, body=gzip.compress(bytes(20_000_000), 1), headers={"Content-Encoding": "gzip"})
    limited = fetcher()

    with pytest.raises(SfotError, match="larger than the limit"):
        limited.get(Request(f"{twitch.base_url}/a", 1_000_000))
    assert limited.fetched_bytes < 3_000_000


def test_a_trickle_meets_a_deadline(endless_url, fetcher):
    with pytest.raises(SfotError, match=r"too slowly|no answer") as raised:
        fetcher(timeout=0.1, retries=0).get(Request(endless_url(b"x", pause=0.005), 1_000_000))
    assert (raised.value.kind, raised.value.transient) == (ErrorKind.NETWORK, True)
