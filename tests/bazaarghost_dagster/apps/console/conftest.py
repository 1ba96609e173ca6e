from tests.support.ops import console, control  # noqa: F401
