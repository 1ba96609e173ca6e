from tests.support.indexing import calls, index, new_home, other  # noqa: F401
