import base64

import pytest
from click.testing import CliRunner

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.serve import site
from tests.support.catalogue import put_catalogue

PROJECT = {"SUPABASE_URL": "https://ghost.supabase.example", "SUPABASE_SERVICE_ROLE_KEY": "the-secret"}
SERVICE_JWT = "e30.{}.x".format(base64.urlsafe_b64encode(b'{"role":"service_role"}').decode().rstrip("="))


def build(folder, **settings):
    home = Home(folder.parent / "home", settings)
    return CliRunner().invoke(site, ["build", str(folder)], obj=home, catch_exceptions=False).output


def test_a_build_holds_the_publishable_key_and_no_secret(tmp_path):
    assert "no feeds" in build(tmp_path / "site", **PROJECT, SUPABASE_PUBLISHABLE_KEY="sb_publishable_1")
    page = (tmp_path / "site/index.html").read_text()
    assert 'data-api="https://ghost.supabase.example/" data-key="sb_publishable_1"' in page
    assert "connect-src https://ghost.supabase.example;" in page
    assert not any(b"the-secret" in path.read_bytes() for path in tmp_path.rglob("*.*"))


def test_without_supabase_a_build_calls_our_server(tmp_path):
    build(tmp_path / "site", BAZAARGHOST_SERVER_URL="https://api.example")
    assert 'data-api="https://api.example/"' in (tmp_path / "site/index.html").read_text()


@pytest.mark.parametrize("key", ["", "the-secret", "sb_secret_2", SERVICE_JWT], ids=["none", "same", "secret", "jwt"])
def test_a_build_needs_a_key_that_is_safe_to_show(tmp_path, key):
    with pytest.raises(BadInput, match="SUPABASE_PUBLISHABLE_KEY"):
        build(tmp_path / "site", **PROJECT, SUPABASE_PUBLISHABLE_KEY=key)
    assert not (tmp_path / "site").exists()


def test_a_second_build_replaces_the_first_and_keeps_the_host_s_files(tmp_path):
    folder = tmp_path / "site"
    build(folder)
    (folder / "CNAME").touch()
    (folder / "js/retired.js").touch()
    build(folder)
    assert sorted(path.name for path in folder.iterdir()) == [
        "CNAME",
        "art",
        "css",
        "index.html",
        "js",
        "manifest.webmanifest",
        "notifications.js",
        "robots.txt",
    ]
    assert not (folder / "js/retired.js").exists()


def test_another_site_is_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("My blog")
    with pytest.raises(BadInput, match="not from an earlier build"):
        build(tmp_path)
    assert (tmp_path / "index.html").read_text() == "My blog"


def test_a_build_has_the_thumbnails_and_spares_a_folder_of_the_hosts_own(tmp_path):
    cards = put_catalogue(Home(tmp_path / "home", {}))
    for _ in range(2):
        build(tmp_path / "site")
    assert {path.name for path in (tmp_path / "site/cards").iterdir()} == {f"{card_id}.webp" for card_id in cards}
    (tmp_path / "site/cards/birthday.html").touch()
    with pytest.raises(BadInput, match="birthday"):
        build(tmp_path / "site")
