"""The main journeys again, in the system's Firefox."""

import pytest

from tests.web.test_journeys import (  # noqa: F401
    test_a_wrong_name_reaches_the_inbox,
    test_an_unavailable_video_is_gone,
    test_filters_live_in_the_address,
    test_names_and_titles_stay_text,
    test_suggestions_work_from_the_keyboard,
    test_the_chosen_theme_is_remembered,
)
from tests.web.test_on_a_phone import (  # noqa: F401
    test_nothing_spills_or_splits,
    test_the_place_in_a_list_survives,
)
from tests.web.test_results import test_a_players_record_and_a_videos_runs  # noqa: F401

IN_FIREFOX = True
pytestmark = pytest.mark.thorough


@pytest.fixture
def site(served):
    return served
