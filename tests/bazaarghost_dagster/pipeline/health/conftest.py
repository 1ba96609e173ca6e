from tests.support.ops import channel, console, control  # noqa: F401
