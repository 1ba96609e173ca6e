from tests.support.indexing import index, new_home  # noqa: F401
