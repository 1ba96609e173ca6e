from tests.support.indexing import index, new_home  # noqa: F401
from tests.support.lake import bare_stores, released_stores  # noqa: F401
