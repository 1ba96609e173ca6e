"""Keep `make test` short where a slow test has many variants."""

import pytest


def mostly_thorough(variants, *usual):
    """All but the usual ones are left to `make test-thorough`."""
    return [pytest.param(each, marks=() if each in usual else pytest.mark.thorough) for each in variants]
