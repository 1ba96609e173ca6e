"""Fill a scratch home's search database with made-up matchups, through the real `publish_vods`.

python -m benchmarks.search_data HOME [--detections 1000000] [--names 300000] [--words FILE]
"""

# ruff: noqa: SIM905  (word lists read better as sentences)

import argparse
import itertools
import random
import re
import string
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.postgres.connection import connect, database_url
from bazaarghost_dagster.stores.search.database import open_search_database

RANKS = ["bronze", "silver", "gold", "diamond", "legend"]
STREAMERS = 400
MATCHUPS_A_VOD = 45
VODS_A_CALL = 44
COVERED_SHARE = 0.03
HEROES = ["Tinkerer", "Sailor", "Merchant", "Alchemist", "Cook", "Aeronaut", "Hunter"]
CARDS = 1080
WORDS = (
    "ash bad bear big blue bone cat cold crow dark dead dog doom duck dusk elf fire fish fox frog frost ghost gold "
    "grim hawk ice iron jade king lazy lord luck mad mage max mint moon mr night nova old owl pig pro rain rat red "
    "rock sad salt shadow sir sky slow snow soul star storm sun tea the toad void war wild wind wolf zen"
).split()
PINYIN = [
    initial + final
    for initial in "b ch d f g h j l m n q sh t w x y zh".split()
    for final in "a ai an ang ao e ei en eng i ian iao in ing ong ou u uan uo".split()
]
SYLLABLES = [
    onset + vowel + coda
    for onset in "b br c d dr f g h j k kr l m n p r s st t th v w z".split()
    for vowel in "aeiouy"
    for coda in ["", "", "", "", "l", "n", "r", "s", "x"]
]


def made_up_name(rng, words=WORDS):
    """Like the game's: 2-13 characters and about 8 on average, a fifth with digits, some with a separator."""
    kind = rng.random()
    if kind < 0.06:
        return "".join(rng.choices(string.ascii_letters + string.digits, k=rng.randint(2, 12)))
    if kind < 0.26:
        parts = rng.choices(PINYIN, k=rng.choice([2, 2, 3]))
    elif kind < 0.50:
        parts = rng.sample([rng.choice(words), rng.choice(rng.choice([words, SYLLABLES]))], 2)
    else:
        parts = rng.choices(SYLLABLES, k=rng.choice([2, 3, 3, 3, 4]))
    style = rng.random()
    parts = [part.capitalize() if style < 0.2 or (style < 0.6 and not i) else part for i, part in enumerate(parts)]
    if rng.random() < 0.06:
        parts.insert(1, rng.choice("____.-"))
    if rng.random() < 0.13:
        parts.append(str(rng.randrange(10 ** rng.randint(1, 4))))
    return "".join(parts)[:13]


def sightings(rng, detections, names, words):
    """(name, state) pairs: every name at least once, and a few regulars hundreds of times."""
    states = {}
    while len(states) < names:
        name = made_up_name(rng, words)
        if rng.random() < COVERED_SHARE and len(name) > 4:
            states.setdefault(name[: round(len(name) * 0.7)], "partial")
        else:
            states[name] = "complete"
    pairs = list(states.items())
    rng.shuffle(pairs)
    weights = list(itertools.accumulate(1 / (place + 50) ** 0.8 for place in range(names)))
    pairs += rng.choices(pairs, cum_weights=weights, k=detections - names)
    rng.shuffle(pairs)
    return pairs


def made_up_cards():
    """With the sizes of the game's, and ids as long. Each hero has an eighth of them, and the last eighth is common."""
    rng = random.Random(4)
    names = rng.sample([f"{one} {other}".title() for one in WORDS for other in WORDS], CARDS)
    sizes = rng.choices([1, 2, 3], [44, 41, 15], k=CARDS)
    ids = [str(uuid.UUID(int=rng.getrandbits(128))) for _ in names]
    return [{"id": id, "name": name, "size": size} for id, name, size in zip(ids, names, sizes, strict=True)]


def made_up_boards(rng, day, count=4000):
    """(hero, board) pairs. The row is full from the fourth day, some cards are favourites, and 2% are not known."""
    cards, slots = made_up_cards(), min(2 + 2 * day, 10)
    pools = {hero: cards[number::8] + cards[7::8] for number, hero in enumerate(HEROES)}
    weights = list(itertools.accumulate(1 / (place + 5) for place in range(len(pools[HEROES[0]]))))
    for hero in rng.choices(HEROES, k=count):
        board, slot = [], (10 - slots) // 2
        for card in rng.choices(pools[hero], cum_weights=weights, k=16):
            if slot + card["size"] <= (10 + slots) // 2:
                board.append(card | {"slot": slot} | ({"id": None, "name": None} if rng.random() < 0.02 else {}))
                slot += card["size"]
        yield hero, board


def made_up_fight(rng, slot, boards):
    day = slot % len(boards) + 1
    (hero, board), (streamer_hero, streamer_board) = rng.choices(boards[day - 1], k=2)
    result = {"day": day, "wins": day // 2, "winner": rng.choice(["ghost", "streamer"]), "decided": slot * 240 + 130}
    return result | {"hero": hero, "board": board, "streamer_hero": streamer_hero, "streamer_board": streamer_board}


def made_up_vod(rng, number, started_at, pairs, boards):
    streamer = int(STREAMERS * rng.random() ** 2)
    return {
        "id": str(2_600_000_000 + number),
        "platform": "twitch",
        "url": f"https://www.twitch.tv/videos/{2_600_000_000 + number}",
        "title": " ".join(rng.choices(WORDS, k=14)),
        "started_at": started_at.isoformat(),
        "duration": MATCHUPS_A_VOD * 240,
        "expires_at": (started_at + timedelta(days=60)).isoformat(),
        "checked_at": datetime.now(UTC).isoformat(),
        "confirmed": True,
        "live": False,
        "digest": rng.randbytes(16).hex(),
        "streamer": {"id": str(streamer), "login": f"channel{streamer}", "display_name": f"Channel{streamer}"},
        "matchups": [
            {
                "slot": slot * 240,
                "time": slot * 240 + rng.uniform(0, 100),
                "name": name,
                "state": state,
                "rank": rng.choice(RANKS),
                "confidence": round(rng.uniform(0.7, 1), 3),
                **made_up_fight(rng, slot, boards),
            }
            for slot, (name, state) in enumerate(pairs)
        ],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--detections", type=int, default=1_000_000)
    parser.add_argument("--names", type=int, default=300_000)
    parser.add_argument("--words", type=Path, help="a word list for compound names, in place of the built-in few")
    options = parser.parse_args()
    words = re.findall(r"^[a-z]{3,6}$", options.words.read_text(), re.MULTILINE) if options.words else WORDS

    rng = random.Random(1)
    pairs = sightings(rng, options.detections, options.names, words)
    boards = [list(made_up_boards(rng, day)) for day in range(1, 14)]
    first_day = datetime.now(UTC) - timedelta(days=60)
    vods = (
        made_up_vod(rng, at, first_day + timedelta(days=59 * at / len(pairs)), pairs[at : at + MATCHUPS_A_VOD], boards)
        for at in range(0, len(pairs), MATCHUPS_A_VOD)
    )
    home = Home(options.home.resolve())
    seconds = []
    with open_search_database(home) as database:
        while batch := list(itertools.islice(vods, VODS_A_CALL)):
            began = time.perf_counter()
            database.rpc("publish_vods", {"batch": {"vods": batch}})
            seconds.append(time.perf_counter() - began)
        with connect(database_url(home)) as connection:
            connection.execute("vacuum analyze")
        size = database.rpc("search_database_size")

    tenth = max(len(seconds) // 10, 1)
    early, late = (sorted(part)[len(part) // 2] for part in (seconds[:tenth], seconds[-tenth:]))
    print(f"{size['matchups']:,} detections, {size['disk_bytes'] / size['matchups']:.0f} bytes each with indexes")
    print(f"a call of {VODS_A_CALL * MATCHUPS_A_VOD:,} matchups: median {early:.2f} s in the first tenth,", end=" ")
    print(f"{late:.2f} s in the last ({late / early:.2f}x)")


if __name__ == "__main__":
    main()
