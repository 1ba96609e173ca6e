from tests.support.indexing import calls, index, new_home, other  # noqa: F401
from tests.support.lake import bare_stores, released_stores  # noqa: F401
