from tests.support.twitch import helix, no_pauses, raw, twitch, webhook  # noqa: F401
