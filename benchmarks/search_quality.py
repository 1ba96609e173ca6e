"""How fast `search_matchups` answers, and how often the right name is among the first three.

python -m benchmarks.search_quality HOME [--queries 1000] [--only PART]    # HOME was filled by search_data
"""

import argparse
import collections
import random
import statistics
import string
import time
from datetime import timedelta
from pathlib import Path

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.postgres.connection import connect, database_url
from bazaarghost_dagster.stores.search.database import open_search_database
from benchmarks.search_data import RANKS, STREAMERS, made_up_name

KINDS = ["exact", "case", "lookalike", "covered", "prefix", "near"]
LOOKALIKES = [
    ("0", "O"),
    ("1", "l"),
    ("1", "I"),
    ("l", "I"),
    ("5", "S"),
    ("rn", "m"),
    ("vv", "w"),
    ("_", "."),
    ("_", "-"),
]


def with_lookalike(rng, name):
    choices = [
        name[:at] + new + name[at + len(old) :]
        for pair in LOOKALIKES
        for old, new in (pair, pair[::-1])
        for at in range(len(name))
        if name.startswith(old, at)
    ]
    return rng.choice(choices) if choices else name


def with_wrong_letter(rng, name):
    at = rng.randrange(len(name))
    return name[:at] + rng.choice(string.ascii_lowercase) + name[at + 1 :]


def with_extra_letter(rng, name):
    at = rng.randint(0, len(name))
    return name[:at] + rng.choice(string.ascii_lowercase) + name[at:]


def with_missing_letter(rng, name):
    at = rng.randrange(len(name))
    return name[:at] + name[at + 1 :]


def with_swapped_letters(rng, name):
    at = rng.randrange(len(name) - 1)
    return name[:at] + name[at + 1] + name[at] + name[at + 2 :]


SLIPS = [with_lookalike, with_wrong_letter, with_extra_letter, with_missing_letter, with_swapped_letters]
REQUESTS = {
    "exact name": lambda rng, name: {"query": name},
    "one slip": lambda rng, name: {"query": rng.choice(SLIPS)(rng, name)},
    "two slips": lambda rng, name: {"query": with_wrong_letter(rng, with_wrong_letter(rng, name))},
    "first 2-4 letters": lambda rng, name: {"query": name[: rng.randint(2, 4)]},
    "unknown name": lambda rng, name: {"query": made_up_name(rng)},
    "name or prefix, filtered": lambda rng, name: {
        "query": name[: rng.randint(2, 13)],
        **rng.choice([{"streamer": str(rng.randrange(STREAMERS))}, {"rank": rng.choice(RANKS)}]),
    },
}


def whole_names(home):
    """Every name of five letters or more that was seen uncovered."""
    with connect(database_url(home)) as connection:
        rows = connection.execute(
            "select name from search.names as n where length(name) >= 5 and exists"
            " (select from search.matchups where name_ref = n.ref and state = 'complete') order by name"
        )
        return [row["name"] for row in rows]


def milliseconds(call, *arguments):
    began = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - began) * 1000


def summary(times):
    cuts = statistics.quantiles(times, n=100)
    return f"p50 {cuts[49]:5.1f}  p95 {cuts[94]:5.1f}  p99 {cuts[98]:5.1f} ms"


def report_latency(database, rng, names, count):
    everything = []
    for label, request in REQUESTS.items():
        times = [milliseconds(database.rpc, "search_matchups", request(rng, name)) for name in rng.sample(names, count)]
        everything += times
        print(f"{label:26}{summary(times)}")
    print(f"{'all of the above':26}{summary(everything)}")
    typed = [{"query": name[: rng.randint(2, len(name))]} for name in rng.sample(names, count)]
    print(f"{'suggestions':26}{summary([milliseconds(database.rpc, 'suggest_names', each) for each in typed])}")


def report_boards(database, rng, names, count):
    listed = database.rpc("list_cards")

    def any_of(kind):
        return rng.choice(listed[kind])["id"]

    def start(name):
        return name[: rng.randint(2, 13)]

    calls = {
        "name or prefix, by hero": ("search_matchups", lambda name: {"query": start(name), "hero": any_of("heroes")}),
        "name or prefix, by card": ("search_matchups", lambda name: {"query": start(name), "card": any_of("cards")}),
        "a card's fights": ("list_matchups", lambda _: {"card": any_of("cards"), "page_size": 21}),
        "those of one day": ("list_matchups", lambda _: {"card": any_of("cards"), "day": 9, "page_size": 21}),
        "a hero's fights": ("list_matchups", lambda _: {"hero": any_of("heroes"), "page_size": 21}),
        "a card's record": ("get_card", lambda _: {"card": any_of("cards")}),
        "a player's fights": ("list_matchups", lambda name: {"player": name, "page_size": 21}),
        "a player's record": ("get_player", lambda name: {"name": name}),
    }
    for label, (function, request) in calls.items():
        times = [milliseconds(database.rpc, function, request(name)) for name in rng.sample(names, count)]
        print(f"{label:26}{summary(times)}")


def report_buffers(home):
    """The pages that Postgres touches for a crowded prefix under a filter, which no load on the machine changes."""
    with connect(database_url(home)) as connection:
        [newest] = connection.execute("select max(latest_at) as at from search.vods")
        filters = {
            "no filter": (None, None, None, None),
            "a small streamer": (str(STREAMERS - 10), None, None, None),
            "the largest streamer": ("0", None, None, None),
            "a rank": (None, "gold", None, None),
            "the last day": (None, None, newest["at"] - timedelta(days=1), None),
            "dates with no video": (None, None, None, newest["at"] - timedelta(days=365)),
        }
        explain = "explain (analyze, buffers, timing off, format json) select search_matchups(%s, %s, %s, %s, %s)"
        for label, arguments in filters.items():
            counts = []
            for prefix in ("s", "sh"):
                # The first call also reads the catalogs.
                for _ in range(2):
                    [row] = connection.execute(explain, [prefix, *arguments])
                plan = row["QUERY PLAN"][0]["Plan"]
                counts.append(f"{prefix!r} {plan['Shared Hit Blocks'] + plan['Shared Read Blocks']:7,}")
            print(f"{label:26}buffers {'  '.join(counts)}")


def cause_of_miss(database, query, name):
    kinds = {
        row["name"]: KINDS.index(row["match"])
        for row in database.rpc("suggest_names", {"query": query, "page_size": 20})
    }
    if name in list(kinds)[:3]:
        return "a regular filled the page"
    if len(kinds) >= 3 and list(kinds.values())[2] < kinds.get(name, KINDS.index("near")):
        return "three of a better kind"
    return "rivals of its own kind"


def report_top_three(database, rng, names, count):
    """A hit: the name is among the first three distinct names on the first page of results."""
    shares = []
    misses = collections.Counter()
    by_length = collections.defaultdict(list)
    for slip in SLIPS:
        hits = asked = 0
        while asked < count:
            name = rng.choice(names)
            if (query := slip(rng, name)) != name:
                shown = dict.fromkeys(row["name"] for row in database.rpc("search_matchups", {"query": query}))
                hit = name in list(shown)[:3]
                by_length["5-6" if len(name) < 7 else "7-8" if len(name) < 9 else "9-13"].append(hit)
                if not hit:
                    misses[cause_of_miss(database, query, name)] += 1
                hits += hit
                asked += 1
        shares.append(hits / count)
        print(f"{slip.__name__.replace('_', ' '):26}top three {shares[-1]:.2%}")
    print(f"{'the four typos':26}top three {statistics.mean(shares[1:]):.2%}")
    print(f"{'all five':26}top three {statistics.mean(shares):.2%}")
    for letters, outcomes in sorted(by_length.items()):
        print(f"{f'names of {letters} letters':26}top three {statistics.mean(outcomes):.2%}")
    for cause, missed in misses.most_common():
        print(f"{cause:26}missed    {missed / (count * len(SLIPS)):.2%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--queries", type=int, default=1000, help="of each kind")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--only", choices=["latency", "boards", "buffers", "accuracy"])
    options = parser.parse_args()
    home = Home(options.home.resolve())
    names = whole_names(home)
    with open_search_database(home, public=True) as database:
        if options.only in (None, "latency"):
            report_latency(database, random.Random(options.seed), names, options.queries)
        if options.only in (None, "boards"):
            report_boards(database, random.Random(options.seed), names, options.queries)
        if options.only in (None, "buffers"):
            report_buffers(home)
        if options.only in (None, "accuracy"):
            report_top_three(database, random.Random(options.seed), names, options.queries)


if __name__ == "__main__":
    main()
