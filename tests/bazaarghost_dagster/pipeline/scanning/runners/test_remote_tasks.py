import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.scanning.runners.remote_tasks import setup_to_send, with_default_profile
from sfot.records import Task
from sfot.settings import Settings, load_settings


def test_settings_travel_as_values_without_paths_or_secrets(bare_home, tmp_path):
    (tmp_path / "sfot.conf").write_text(
        "SFOT_CADENCE=4\nSFOT_IKEY_ONLY=no\nSFOT_THREADS=8\nSFOT_FONT=/fonts/mine.ttf\nSFOT_STATE=/state\n"
    )
    bare_home.values.update(SFOT_CONFIG=str(tmp_path / "sfot.conf"), SFOT_THREADS="2", TWITCH_CLIENT_SECRET="hush")

    sent = setup_to_send(bare_home, []).environment("/there")

    assert sent.keys() == {"SFOT_CADENCE", "SFOT_IKEY_ONLY", "SFOT_THREADS", "SFOT_EVIDENCE"}
    assert load_settings({}, sent) == Settings(cadence=4, ikey_only=False, threads=2, evidence=True)


def test_cookies_travel_only_with_a_youtube_task(bare_home, tmp_path):
    (tmp_path / "cookies.txt").write_text("secret")
    bare_home.values["SFOT_YOUTUBE_COOKIES"] = str(tmp_path / "cookies.txt")

    twitch = setup_to_send(bare_home, [Task(id="a", source="1")])
    youtube = setup_to_send(bare_home, [Task(id="a", source="https://youtu.be/abcdefghijk")])

    assert (twitch.files, twitch.environment("/there").get("SFOT_YOUTUBE_COOKIES")) == ({}, None)
    assert youtube.files == {"cookies": b"secret"}
    assert youtube.environment("/there")["SFOT_YOUTUBE_COOKIES"] == "/there/cookies"

    (tmp_path / "cookies.txt").unlink()
    lacking = setup_to_send(bare_home, [Task(id="a", source="https://youtu.be/abcdefghijk")])
    assert (lacking.files, lacking.environment("/there")["SFOT_YOUTUBE_COOKIES"]) == ({}, str(tmp_path / "cookies.txt"))


def test_the_default_profile_fills_in_only_where_a_task_has_none(bare_home, tmp_path):
    (tmp_path / "profile.json").write_text('{"scale": 2}')
    bare_home.values["SFOT_PROFILE"] = str(tmp_path / "profile.json")
    tasks = [Task(id="plain", source="1"), Task(id="own", source="2", profile={"scale": 0.5})]

    assert [task.profile for task in with_default_profile(bare_home, tasks)] == [{"scale": 2}, {"scale": 0.5}]


@pytest.mark.parametrize("content", [None, "{", "[]"], ids=["missing", "not JSON", "not an object"])
def test_a_bad_default_profile_is_refused_by_name(bare_home, tmp_path, content):
    if content:
        (tmp_path / "profile.json").write_text(content)
    bare_home.values["SFOT_PROFILE"] = str(tmp_path / "profile.json")

    with pytest.raises(BadInput, match=r"The worker cannot start: .*profile\.json"):
        with_default_profile(bare_home, [])
