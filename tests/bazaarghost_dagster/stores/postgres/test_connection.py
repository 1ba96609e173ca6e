import psycopg
import pytest

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.stores.postgres.connection import connect


@pytest.mark.parametrize(("host", "is_direct"), [("db.abcd.supabase.co", True), ("aws-0.pooler.supabase.com", False)])
def test_supabases_unreachable_direct_address_leads_to_the_pooler(monkeypatch, host, is_direct):
    def unreachable(*_, **__):
        raise psycopg.OperationalError("Network is unreachable")

    monkeypatch.setattr(psycopg, "connect", unreachable)
    with pytest.raises(TransientError) as raised:
        connect(f"postgresql://postgres:secret@{host}:5432/postgres")
    assert ("session pooler" in str(raised.value)) == is_direct
