from starlette.applications import Starlette
from starlette.responses import RedirectResponse
from starlette.routing import Route

from bazaarghost_dagster.apps.site.eventsub import eventsub_route
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.doctor_checks.webhooks import alert_webhook, eventsub_callback
from tests.support.ops import WEBHOOK_TOKEN, served


def test_the_callback_is_challenged_as_twitch_would(tmp_path, twitch):
    home = Home(tmp_path, twitch.environment())

    def challenged(callback, **settings):
        return eventsub_callback(Home(tmp_path, home.values | {"TWITCH_EVENTSUB_CALLBACK": callback} | settings))

    with served(Starlette(routes=[eventsub_route(home), Route("/old", RedirectResponse("/eventsub"))])) as url:
        assert challenged(f"{url}/eventsub").status == "ok"
        assert "HTTP 404" in challenged(f"{url}/hooks").found
        assert "HTTP 307: to /eventsub" in challenged(f"{url}/old").found
        assert "another TWITCH_EVENTSUB_SECRET" in challenged(f"{url}/eventsub", TWITCH_EVENTSUB_SECRET="x" * 20).remedy
        assert "10 to 100" in challenged(f"{url}/eventsub", TWITCH_EVENTSUB_SECRET="short").found
    twitch.faults.add(host="www.twitch.tv", hang_up=True)
    assert "no answer" in challenged(f"{twitch.base_url}/www.twitch.tv/eventsub").found


def test_the_alert_webhook_gets_a_message_only_when_asked(home, channel):
    assert alert_webhook(home, send_test=False).status == "ok"
    assert channel.posts == []
    assert alert_webhook(home, send_test=True).status == "ok"
    assert channel.headlines == ["Test"]
    channel.status = 404
    deleted = alert_webhook(home, send_test=False)
    assert (deleted.status, deleted.found) == ("failed", "An empty message got HTTP 404.")
    assert WEBHOOK_TOKEN not in str(deleted)
