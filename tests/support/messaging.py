"""Followers, and Discord's own description of its API as a judge of what passes between us and the double."""

import json
import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from bazaarghost_dagster.pipeline.notifying.delivery import notify
from bazaarghost_dagster.stores.control import followers
from sfot.records import BoardCard
from tests.support.indexing import seen


@cache
def discord_spec():
    path = Path(os.environ.get("BAZAARGHOST_FOOTAGE", "/nowhere")).parent / "specs/discord-openapi.json"
    return json.loads(path.read_text()) if path.exists() else None


def _check(schema, value):
    Draft202012Validator({**schema, "components": discord_spec()["components"]}).validate(value)


def _operation(method, path):
    fitting = [each for each in discord_spec()["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", each), path)]
    return discord_spec()["paths"][min(fitting, key=lambda each: each.count("{"))][method.lower()]


def check_request(method, path, body):
    """Like the other checks, it passes where the description is not at hand."""
    if discord_spec() and (described := _operation(method, path).get("requestBody")):
        _check(described["content"]["application/json"]["schema"], body)


def check_call(call):
    check_request(call.method, call.path, call.body)
    if discord_spec():
        answer = {"$ref": "#/components/schemas/ErrorResponse"}
        if call.status < 300:
            answer = _operation(call.method, call.path)["responses"]["200"]["content"]["application/json"]["schema"]
        _check(answer, call.answer)


@pytest.fixture
def discord(index):
    """The double, set up for `index`. Every call that the test causes is checked afterwards."""
    index.home.values.update(index.twitch.messaging_environment())
    yield index.twitch.discord
    for call in index.twitch.discord.calls:
        check_call(call)


def tell(index, **options):
    index.publish(**options)
    return notify(index.stores)


def with_board(time, name="Marrow"):
    cards = (
        BoardCard(slot=0, size=2, id="force-field", name="Force Field"),
        BoardCard(slot=3, size=1, id=None, name=None),
    )
    return replace(seen(time, name), day=8, wins=5, winner="ghost", decided=time + 9, board=cards, hero="Vanessa")


def follow(index, user, name, *, is_direct=True, guild=None):
    followers.follow(
        index.control, followers.enrol(index.control, "discord", user), followers.Follow(name, is_direct, guild)
    )
