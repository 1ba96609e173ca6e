"""Mend JSON that holds strangers' text."""

import json
import re


def whole_characters(content: bytes) -> bytes:
    """Titles get cut in the middle of an emoji, and half a surrogate pair is neither valid JSON nor storable."""
    try:
        text = json.dumps(json.loads(content.decode(errors="replace")), ensure_ascii=False)
    except (ValueError, RecursionError):
        return content  # The caller's validation says what is wrong.
    return re.sub("[\ud800-\udfff]", "\ufffd", text).encode()
