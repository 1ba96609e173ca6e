from tests.support.lake import bare_stores, released_stores  # noqa: F401
