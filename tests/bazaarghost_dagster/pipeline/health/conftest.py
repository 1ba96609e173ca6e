from tests.support.ops import channel, control  # noqa: F401
