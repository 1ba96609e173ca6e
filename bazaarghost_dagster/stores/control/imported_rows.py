"""`control.imported_rows`: what an import has acted on, so that another does not undo what was decided since."""

from hashlib import sha256

from bazaarghost_dagster.stores.postgres.connection import Connection


def is_first_time(control: Connection, *identity: str) -> bool:
    """Only a digest is kept, so nobody who asks to be forgotten is named here."""
    digest = sha256(repr(identity).encode()).digest()
    return (
        control.execute("insert into control.imported_rows values (%s) on conflict do nothing", [digest]).rowcount > 0
    )
