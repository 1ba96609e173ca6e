"""How fast `search_matchups` answers, and how often the right name is among the first three.

python benchmarks/search_quality.py HOME [--queries 1000]      # HOME was filled by search_data.py
"""

import argparse
import collections
import random
import statistics
import string
import time
from pathlib import Path

from search_data import RANKS, STREAMERS, made_up_name

from bazaarghost_dagster.home import Home
from bazaarghost_dagster.postgres.connection import connect, database_url
from bazaarghost_dagster.search.database import open_search_database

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


def report_top_three(database, rng, names, count):
    """A hit: the name is among the first three distinct names on the first page of results."""
    shares = []
    by_length = collections.defaultdict(list)
    for slip in SLIPS:
        hits = asked = 0
        while asked < count:
            name = rng.choice(names)
            if (query := slip(rng, name)) != name:
                shown = dict.fromkeys(row["name"] for row in database.rpc("search_matchups", {"query": query}))
                hit = name in list(shown)[:3]
                by_length["5-6" if len(name) < 7 else "7-8" if len(name) < 9 else "9-13"].append(hit)
                hits += hit
                asked += 1
        shares.append(hits / count)
        print(f"{slip.__name__.replace('_', ' '):26}top three {shares[-1]:.2%}")
    print(f"{'the four typos':26}top three {statistics.mean(shares[1:]):.2%}")
    print(f"{'all five':26}top three {statistics.mean(shares):.2%}")
    for letters, outcomes in sorted(by_length.items()):
        print(f"{f'names of {letters} letters':26}top three {statistics.mean(outcomes):.2%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--queries", type=int, default=1000, help="of each kind")
    parser.add_argument("--seed", type=int, default=2)
    options = parser.parse_args()
    home = Home(options.home.resolve())
    names = whole_names(home)
    with open_search_database(home, public=True) as database:
        report_latency(database, random.Random(options.seed), names, options.queries)
        report_top_three(database, random.Random(options.seed), names, options.queries)


if __name__ == "__main__":
    main()
