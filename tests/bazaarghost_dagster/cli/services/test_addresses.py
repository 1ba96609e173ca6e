import socket

import pytest

from bazaarghost_dagster.base.errors import AlreadyInUse, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.ports import free_port, listen
from bazaarghost_dagster.cli.services.addresses import Address, reserved_addresses
from bazaarghost_dagster.cli.services.programs import Program
from bazaarghost_dagster.cli.services.supervisor import Supervisor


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


def test_a_reserved_port_is_kept_from_other_programs_until_its_service_listens(tmp_path):
    with reserved_addresses(Home(tmp_path), free_port(), None) as addresses, socket.socket() as other:
        with pytest.raises(OSError, match="in use"):
            other.bind(("127.0.0.1", addresses["site"].port))
        listen(addresses["site"].port).close()


def test_a_service_that_does_not_start_has_its_cause_quoted(home):
    program = Program("server", ("no_such_module",), Address("127.0.0.1", free_port()))
    with pytest.raises(TransientError, match=r"server did not start.*No module named no_such_module"):
        Supervisor(home, print).start([program])
