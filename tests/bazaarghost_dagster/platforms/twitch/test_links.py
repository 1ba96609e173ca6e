import pytest
from hypothesis import given
from hypothesis import strategies as st

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.platforms.twitch.links import parse_channel, retention_days


@pytest.mark.parametrize(
    "text",
    [
        "Ana_7",
        " @ana_7\r\n",
        "\ufeff\u201cana_7\u201d,",
        "\uff21na_7\u200b\u00a0",
        "twitch.tv/Ana_7",
        "<https://www.twitch.tv/ana_7/>",
        "HTTP://M.TWITCH.TV/ana_7/videos?filter=archives#top",
        "https://www.twitch.tv/popout/ana_7/chat",
        "https://player.twitch.tv/?channel=ana_7&parent=site.example",
    ],
)
def test_reads_a_channel_as_people_write_it(text):
    assert parse_channel(text) == "ana_7"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "two words",
        "a" * 26,
        "twitch.tv",
        "https://www.twitch.tv/",
        "https://www.twitch.tv/videos/123",
        "https://www.twitch.tv/directory/category/the-bazaar",
        "https://clips.twitch.tv/SomeClip",
        "https://twitch.tv.example/ana",
        "http://[/ana",
    ],
)
def test_refuses_what_is_not_a_channel(text):
    with pytest.raises(BadInput, match="not a Twitch login or channel link"):
        parse_channel(text)


@given(st.sampled_from(["", "twitch.tv/", "https://"]), st.text())
def test_any_text_gives_a_login_or_one_line(prefix, text):
    try:
        outcome = parse_channel(prefix + text)
    except BadInput as error:
        outcome = str(error)
    assert len(outcome.splitlines()) == 1


def test_retention_follows_the_broadcaster_type():
    assert [retention_days(kind) for kind in ("partner", "affiliate", "", "new")] == [60, 14, 7, 7]
