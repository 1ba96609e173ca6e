import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bazaarghost_dagster.stores.search.failures import Refused
from tests.support.supabase import matchup, publish, streamer, vod


def search(visitor, query, **arguments):
    return visitor.rpc("search_matchups", {"query": query, **arguments})


def found(visitor, query, **arguments):
    return [(row["name"], row["match"]) for row in search(visitor, query, **arguments)]


def covered(name, slot=1):
    return matchup(name, slot, state="partial")


def test_results_come_best_first_and_say_how_they_matched(publisher, visitor):
    names = ["Moonwalf", "Moonwolf_1999", "Moonwolf2", covered("Moonw"), "M0onwo1f", "moonWOLF", "Moonwolf", "Sunbear"]
    publish(publisher, vod("1", *names))
    expected = [
        ("Moonwolf", "exact"),
        ("moonWOLF", "case"),
        ("M0onwo1f", "lookalike"),
        ("Moonw", "covered"),
        ("Moonwolf2", "prefix"),
        ("Moonwolf_1999", "prefix"),
        ("Moonwalf", "near"),
    ]
    assert found(visitor, "Moonwolf") == expected
    assert [(row["name"], row["match"]) for row in visitor.rpc("suggest_names", {"query": "Moonwolf"})] == expected
    assert found(visitor, "Moonwolf", loosest="covered") == expected[:4]
    assert found(visitor, "Moonwolf", loosest="exact") == expected[:1]


def test_two_guesses_at_once_come_after_a_near_spelling(publisher, visitor):
    publish(publisher, vod("1", "M0onwolves", covered("Moo", 1), covered("M0onw", 2), "Moonwil"))
    assert found(visitor, "Moonwol") == [
        ("Moonwil", "near"),
        ("M0onw", "covered"),
        ("Moo", "covered"),
        ("M0onwolves", "prefix"),
    ]


@pytest.mark.parametrize(
    ("query", "likeliest_first"),
    [
        ("Tanek", ["Tannek", "Tabnek", "Tanel", "Tanea"]),
        ("Kazzim", ["Kazim", "Kauzim"]),
        ("Pigfor", ["Pigbor", "PigNor"]),
    ],
    ids=["double, dropped, next key, any key", "a key hit twice", "capitals as typed"],
)
def test_near_spellings_come_in_order_of_the_likelier_slip(publisher, visitor, query, likeliest_first):
    publish(publisher, vod("1", *likeliest_first))
    assert found(visitor, query) == [(name, "near") for name in likeliest_first]


@pytest.mark.parametrize(
    ("name", "query", "match"),
    [
        ("B0b", "BOb", "lookalike"),
        ("Ill1", "lI1l", "lookalike"),
        ("5ir", "Sir", "lookalike"),
        ("Corner", "Comer", "lookalike"),
        ("wave", "vvave", "lookalike"),
        ("a_b.c-d", "abcd", "lookalike"),
        ("dark_lord", "dark lord", "lookalike"),
        ("Xi", "Xi", "exact"),
        ("Xi", "xi", "case"),
        ("Marrow", "  Mar row\u200b\n", "exact"),
        ("Marrow", " @Marrow", "exact"),
        ("Mar7", "\uff20\uff2d\uff41\uff52\uff17\u3000", "exact"),
        ("two words", "two words", "exact"),
        ("Corner", "Cor", "prefix"),
        ("Comet", "Cor", None),
        ("Kazim", "Kaxim", "near"),
        ("Kazim", "Kzaim", "near"),
        ("Kazim", "Kaim", "near"),
        ("Kazim", "Kazzim", "near"),
        ("Corner", "Coxner", "near"),
        ("Thunderstruck", "Thundarstruk", "near"),
        ("xXThunderstruckXx", "Thunderstruck", "near"),
        ("Xi", "Xo", None),
        ("Marrow", "%", None),
        ("Marrow", "M%", None),
        ("Marrow", "M_", None),
        ("Marrow", "______", None),
        ("Marrow", "", None),
        ("Marrow", "' or true --", None),
        ("Marrow", "\\", None),
        ('<b>"O\'Neil",(%)', '<b>"O\'Neil",(%)', "exact"),
    ],
)
def test_what_a_query_finds(publisher, visitor, name, query, match):
    publish(publisher, vod("1", name))
    assert found(visitor, query) == ([(name, match)] if match else [])


def test_only_a_covered_sighting_stands_for_a_longer_name(publisher, visitor):
    publish(publisher, vod("1", matchup("Shadow", 1), covered("Shadow", 2)))
    assert [(row["id"], row["match"]) for row in search(visitor, "ShadowDancer99")] == [("1-2", "covered")]
    assert [(row["id"], row["match"]) for row in search(visitor, "Shadows")] == [("1-2", "covered"), ("1-1", "near")]


@pytest.mark.parametrize(
    ("platform", "url", "time", "link"),
    [
        ("twitch", "https://www.twitch.tv/videos/1", 3723.9, "https://www.twitch.tv/videos/1?t=1h2m3s"),
        ("twitch", "https://www.twitch.tv/videos/1", 90061, "https://www.twitch.tv/videos/1?t=25h1m1s"),
        ("youtube", "https://www.youtube.com/watch?v=a", 3723.2, "https://www.youtube.com/watch?v=a&t=3723s"),
        ("hls", "http://cdn.example/a.m3u8?k=1#t=5", 0.4, "http://cdn.example/a.m3u8?k=1#t=0"),
    ],
    ids=["twitch", "past a day", "youtube", "hls"],
)
def test_a_row_links_to_its_second(publisher, visitor, platform, url, time, link):
    publish(publisher, vod("1", matchup("Marrow", time=time), platform=platform, url=url))
    [row] = search(visitor, "Marrow")
    assert (row["url"], row["time"], row["rank"], row["confidence"]) == (link, time, "gold", 0.97)


@pytest.mark.parametrize(
    ("filters", "vods"),
    [
        ({}, ["2", "1", "3"]),
        ({"streamer": "@Kettle"}, ["2"]),
        ({"streamer": "70"}, ["1"]),
        ({"streamer": "nobody"}, []),
        ({"rank": "Legend"}, ["2"]),
        ({"since": "2026-03-02"}, ["2"]),
        ({"until": "2026-03-02"}, ["1"]),
        ({"streamer": "kettle", "rank": "gold"}, []),
        ({"streamer": "", "rank": "", "since": None, "page_size": None}, ["2", "1", "3"]),
    ],
    ids=str,
)
def test_filters(publisher, visitor, filters, vods):
    publish(
        publisher,
        vod("1", "Marrow"),
        vod("2", matchup("Marrow", rank="legend"), streamer=streamer("8", "kettle"), started_at="2026-03-05T00:00:00Z"),
        vod("3", matchup("Marrow", rank=None), streamer=None, started_at=None),
    )
    assert [row["vod_id"] for row in search(visitor, "Marrow", **filters)] == vods


def test_a_filter_on_a_crowded_prefix_loses_no_row(publisher, visitor):
    def fights(*names):
        return [matchup(name, slot * 600, rank="legend" if slot % 2 else "gold") for slot, name in enumerate(names)]

    kettle = {"streamer": streamer("8", "kettle"), "started_at": "2026-03-04T23:45:00Z"}
    publish(publisher, vod("1", *(f"Moon{number}" for number in range(2100))), vod("2", "Renamed", **kettle))
    publish(
        publisher,
        vod("2", *fights("Moon7", "Moonbeam", "M0onlit", "Mo", "Mars", "Noon", "rnoony", "Sun"), **kettle),
        vod("3", *fights("Moonrise", "Moonset"), streamer=None, started_at=None),
    )

    def names(query, **filters):
        return [name for name, _ in found(visitor, query, **filters)]

    assert names("M", streamer="kettle") == ["Mo", "Mars", "Moon7", "M0onlit", "Moonbeam"]
    assert names("Moon", streamer="kettle") == ["Moon7", "Moonbeam", "Noon", "rnoony", "M0onlit"]
    assert names("mo", rank="legend") == ["Mo", "Moonset", "Moonbeam"]
    assert names("Mo", since="2026-03-05T00:00:00Z") == ["Mo"]
    assert names("Mo", since="2026-03-04T00:00:00Z", until="2026-03-05T00:00:00Z") == ["Moon7", "Moonbeam"]
    assert names("Mo", until="2026-01-01T00:00:00Z") == []
    assert names("Mo", streamer="lantern", page_size=3) == ["Moon0", "Moon1", "Moon2"]


def test_publishing_between_pages_neither_repeats_nor_skips(publisher, visitor):
    publish(publisher, vod("1", *["Marrow"] * 5, "Marrow2", "Narrow"))
    everything = search(visitor, "Marrow")
    first = search(visitor, "Marrow", page_size=3)
    publish(publisher, vod("2", "Marrow", "Marrow", started_at="2026-04-01T00:00:00Z"))
    assert first + search(visitor, "Marrow", after=first[-1]["cursor"]) == everything


crowded_names = st.text("rnmM1l_", min_size=2, max_size=5)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(crowded_names, st.booleans()), min_size=25, max_size=40), st.text("rnml", min_size=3, max_size=4)
)
def test_pages_hold_each_matchup_once(publisher, visitor, sightings, query):
    rows = [matchup(name, slot, state="partial" if cut else "complete") for slot, (name, cut) in enumerate(sightings)]
    publish(publisher, vod("1", *rows))
    paged = []
    while page := search(visitor, query, page_size=4, after=paged[-1]["cursor"] if paged else None):
        paged += page
    assert paged == search(visitor, query)
    assert len({row["id"] for row in paged}) == len(paged)
    assert {name for name, _ in sightings if name.lower().startswith(query)} <= {row["name"] for row in paged}


def test_page_sizes_are_bounded(publisher, visitor):
    publish(publisher, vod("1", *(f"Marrow{number}" for number in range(120))))
    assert [len(search(visitor, "Marrow", page_size=size)) for size in (-1, 7, 10**6)] == [1, 7, 100]
    assert len(visitor.rpc("suggest_names", {"query": "Marrow", "page_size": 10**6})) == 20


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({}, "is missing"),
        ({"query": "x" * 65}, "longer than 64"),
        ({"query": "x", "rank": "wood"}, "bronze, silver"),
        ({"query": "x", "loosest": "any"}, "exact, case"),
        ({"query": "x", "after": "zz"}, "cursor of a row"),
    ],
    ids=["no query", "long query", "rank", "loosest", "cursor"],
)
def test_bad_arguments_are_refused_with_the_reason(visitor, arguments, reason):
    with pytest.raises(Refused, match=reason):
        visitor.rpc("search_matchups", arguments)
