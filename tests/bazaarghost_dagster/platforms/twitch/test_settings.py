from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings

LINK = "https://www.twitch.tv/videos/1?t=1h2m3s"


def test_without_settings_nothing_is_redirected():
    settings = TwitchSettings.read({})
    assert (settings.url(LINK), settings.has_credentials, settings.game_name) == (LINK, False, "The Bazaar")


def test_a_base_url_redirects_once():
    settings = TwitchSettings.read({"TWITCH_BASE_URL": "http://127.0.0.1:9/"})
    assert settings.url(settings.url(LINK)) == "http://127.0.0.1:9/www.twitch.tv/videos/1?t=1h2m3s"


def test_secrets_are_not_printed():
    keys = ["TWITCH_CLIENT_SECRET", "TWITCH_EVENTSUB_SECRET", "TWITCH_EVENTSUB_PREVIOUS_SECRET"]
    assert "hunter2" not in repr(TwitchSettings.read(dict.fromkeys(keys, "hunter2")))
