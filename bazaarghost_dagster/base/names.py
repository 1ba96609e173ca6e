"""Players' names as people type and paste them."""

import re
import unicodedata

from bazaarghost_dagster.base.errors import BadInput

MAX_NAME_LENGTH = 32
# Chat extensions add characters that show as nothing. The search database's `search.visible` drops the same ones.
_INVISIBLE = re.compile(
    r"[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u2800"
    r"\ufe00-\ufe0f\ufeff\U000e0000-\U000e0fff]"
)


def visible(text: str) -> str:
    """With full-width letters made plain."""
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))


def clean_name(text: str) -> str:
    return visible(text).strip().lstrip("@")


def lowered(name: str) -> str:
    """Letter by letter, as in SQL. `str.lower` makes two letters of İ, and has another sigma for a word's end."""
    return "".join(letter.lower()[0] for letter in name)


def checked_name(text: str) -> str:
    """Wider than the names that the game allows, since the operator must be able to name whatever was read."""
    name = clean_name(text)
    if not re.fullmatch(rf"\S{{1,{MAX_NAME_LENGTH}}}", name) or not name.isprintable():
        raise BadInput(f"A name is 1 to {MAX_NAME_LENGTH} characters without spaces, not {text[:60]!r}.")
    return name
