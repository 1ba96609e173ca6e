import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.health.alerts.episodes import Message
from bazaarghost_dagster.pipeline.health.alerts.webhook import payload
from bazaarghost_dagster.pipeline.health.settings import OpsSettings

HOSTILE = Message("Problem", "``` @everyone <!channel> <@123> [click](https://evil.example)\n" + "\U0001f47b" * 5000)


@pytest.mark.parametrize(
    ("url", "fields"),
    [
        pytest.param("https://discord.com/api/webhooks/1/x", {"content"}, id="discord"),
        pytest.param("https://hooks.slack.com/services/T/B/x", {"text"}, id="slack"),
        pytest.param("https://discord.com/api/webhooks/1/x/slack", {"text"}, id="discord's slack form"),
        pytest.param("https://relay.example/hook", {"content", "text"}, id="a relay"),
    ],
)
def test_strangers_text_stays_short_and_inside_its_block(url, fields):
    body = payload(url, HOSTILE)
    assert body.keys() & {"content", "text"} == fields
    for field in fields:
        assert body[field].count("```") == 2
        assert "@everyone" not in body[field]
        assert len(body[field].encode("utf-16-le")) // 2 <= 2000
    assert "<" not in body.get("text", "")
    assert "content" not in body or body["allowed_mentions"] == {"parse": []}


def test_a_bad_address_is_refused_without_being_quoted():
    with pytest.raises(BadInput, match="BAZAARGHOST_ALERT_WEBHOOK_URL") as refusal:
        OpsSettings.read({"BAZAARGHOST_ALERT_WEBHOOK_URL": "discord.com/api/webhooks/1/hush"})
    assert "hush" not in str(refusal.value)
