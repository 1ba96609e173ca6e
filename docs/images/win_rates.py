"""Chart the answer to "Which cards win?" in query.md, for the home in BAZAARGHOST_HOME.

The manual's picture is of the demo's home:

    python docs/images/win_rates.py "The demo's drawn cards, not the game's" > docs/images/win-rates.svg
"""

import re
import sys
from html import escape
from pathlib import Path

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.lake.queries import run_query

WIDTH, TOP, ROW_HEIGHT, BAR_LEFT, BAR_WIDTH = 600, 64, 24, 150, 310


def chart(rows: list[tuple[str, int, float]], subtitle: str) -> str:
    height = TOP + ROW_HEIGHT * len(rows) + 12
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" '
        'font-size="13" fill="#1b1533">',
        '<rect width="100%" height="100%" rx="8" fill="#fff"/>',
        '<text x="16" y="28" font-size="16" font-weight="bold">Win rate of the boards that held a card</text>',
        f'<text x="16" y="48">{escape(subtitle)}</text>',
    ]
    for number, (card, boards, win_rate) in enumerate(rows):
        y, length = TOP + number * ROW_HEIGHT, round(BAR_WIDTH * win_rate)
        parts += [
            f'<text x="{BAR_LEFT - 8}" y="{y + 14}" text-anchor="end">{escape(card)}</text>',
            f'<rect x="{BAR_LEFT}" y="{y}" width="{length}" height="18" fill="#6a55c2"/>',
            f'<text x="{BAR_LEFT + length + 6}" y="{y + 14}">{win_rate:.0%} of {boards:,} boards</text>',
        ]
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    section = (Path(__file__).parents[1] / "query.md").read_text().partition("### Which cards win?")[2]
    query = re.findall(r"```sql\n(.*?)```", section, re.DOTALL)[0]
    with open_stores(Home.from_environment()) as stores, run_query(stores, query) as (_, rows):
        print(chart(list(rows), " ".join(sys.argv[1:])))
