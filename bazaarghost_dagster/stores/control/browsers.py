"""The browsers that follow a name, as the search database may know them."""

from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.postgres.connection import Connection


def address_hashes(control: Connection) -> list[str]:
    return column(control, "select md5(address) from control.followers where service = 'push'")
