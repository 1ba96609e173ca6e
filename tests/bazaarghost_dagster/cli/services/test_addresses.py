import pytest

from bazaarghost_dagster.base.errors import AlreadyInUse
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import free_port
from bazaarghost_dagster.cli.services.addresses import reserved_addresses


def test_two_homes_starting_together_share_no_port(tmp_path):
    with (
        reserved_addresses(Home(tmp_path / "a"), None, None) as first,
        reserved_addresses(Home(tmp_path / "b"), None, None) as second,
    ):
        assert len({address.port for address in [*first.values(), *second.values()]}) == 6
        with pytest.raises(AlreadyInUse), reserved_addresses(Home(tmp_path / "c"), first["site"].port, None):
            pass


def test_a_home_keeps_its_last_port(tmp_path):
    port = free_port()
    with reserved_addresses(Home(tmp_path), port, None):
        pass
    with reserved_addresses(Home(tmp_path), None, None) as addresses:
        assert addresses["site"].port == port
