from tests.support.twitch import helix, no_pauses, raw, twitch, vod_folder, webhook  # noqa: F401
