import json

import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.platforms.base import CredentialsRefused, PlatformError
from bazaarghost_dagster.platforms.twitch.helix import Helix
from tests.support.twitch import settings_for

OAUTH = "id.twitch.tv"


def call(twitch, file=None, **keys):
    with Helix(settings_for(twitch, **keys), file) as helix:
        return helix.game_id("The Bazaar")


def test_clients_share_a_token_through_a_private_file(twitch, tmp_path):
    file = tmp_path / "token.json"
    assert call(twitch, file) == call(twitch, file)
    assert len(twitch.requests(OAUTH)) == 1
    assert file.stat().st_mode & 0o777 == 0o600
    assert twitch.environment()["TWITCH_CLIENT_SECRET"] not in file.read_text()


def test_a_kept_token_is_not_used_with_other_credentials(twitch, tmp_path):
    call(twitch, tmp_path / "token.json")
    with pytest.raises(CredentialsRefused):
        call(twitch, tmp_path / "token.json", TWITCH_CLIENT_SECRET="another")


def test_a_damaged_or_unwritable_file_only_costs_a_request(twitch, tmp_path):
    (tmp_path / "token.json").write_bytes(b"\xff{")
    assert call(twitch, tmp_path / "token.json") == call(twitch, tmp_path / "missing" / "token.json")


def test_a_token_near_its_expiry_is_replaced_unasked(twitch, helix):
    twitch.quirks.token_seconds = 30
    helix.game_id("The Bazaar")
    helix.game_id("The Bazaar")
    assert [each.status for each in twitch.requests(OAUTH)] == [200, 200]


def test_a_token_that_died_early_is_replaced(twitch, helix):
    helix.game_id("The Bazaar")
    twitch.revoke_tokens()
    helix.game_id("The Bazaar")
    assert [each.status for each in twitch.requests("api.twitch.tv")] == [200, 401, 200]


def test_a_401_that_survives_renewal_is_an_auth_error(twitch):
    fault = twitch.faults.add(host="api.twitch.tv", status=401)
    with pytest.raises(CredentialsRefused, match="refused a new token too"):
        call(twitch)
    assert fault.hits == 2


@pytest.mark.parametrize("key", ["TWITCH_CLIENT_ID", "TWITCH_CLIENT_SECRET"])
def test_wrong_credentials_name_the_settings(twitch, key):
    with pytest.raises(CredentialsRefused, match=f"oauth2/token answered HTTP 40.*{key}"):
        call(twitch, **{key: "wrong"})


def test_missing_credentials_are_bad_input(twitch):
    with pytest.raises(BadInput, match="set TWITCH_CLIENT_ID"):
        call(twitch, TWITCH_CLIENT_SECRET="")


def test_an_outage_of_oauth_is_not_blamed_on_the_credentials(twitch, no_pauses):
    twitch.faults.add(host=OAUTH)
    with pytest.raises(PlatformError) as caught:
        call(twitch)
    assert not isinstance(caught.value, CredentialsRefused)


def test_a_secret_that_twitch_echoes_stays_out_of_the_message(twitch):
    twitch.faults.add(host=OAUTH, status=400, body=json.dumps({"message": "bad secret\nhunter2hunter2"}))
    with pytest.raises(CredentialsRefused, match=r"\(bad secret \*\*\*\)"):
        call(twitch, TWITCH_CLIENT_SECRET="hunter2hunter2")
