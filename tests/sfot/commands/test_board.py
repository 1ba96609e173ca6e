# ruff: noqa: F811

import csv
from dataclasses import astuple
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from sfot.cards.boards import BoardReader
from sfot.cards.catalogue import read_catalogues
from sfot.cards.index import Deck, read_index, write_index
from sfot.cards.rows import find_hub
from sfot.vision.clock import ClockReader
from sfot.vision.picture import Picture
from tests.support.cards import ART_WIDTHS, SLOTS_OF, draw_art, draw_fight, item, write_catalogue
from tests.support.worker import sfot  # noqa: F401

CLOCKS = ClockReader()
OAR, NET, SHIP = item("Oar", "Small", "Vanessa"), item("Net", "Medium", "Vanessa"), item("Ship", "Large", "Vanessa")
VIAL, VAT, ROCK = item("Vial", "Small", "Mak"), item("Vat", "Medium", "Mak"), item("Rock")
BALLS = [item(f"{colour} Ball") for colour in ("Red", "Green", "Blue")]
NEW = [item(f"New{size}", size) for size in SLOTS_OF]
UPPER, LOWER = {0: SHIP, 3: OAR, 5: NET, 8: ROCK, 9: OAR}, {2: VAT, 4: VIAL, 7: ROCK}


def build_index(folder, path):
    write_index(read_catalogues([folder])[0], path)
    return path


@pytest.fixture(scope="module")
def index_file(tmp_path_factory):
    folder = write_catalogue(tmp_path_factory.mktemp("cards"), [OAR, NET, SHIP, VIAL, VAT, ROCK, *BALLS])
    return build_index(folder, folder / "index")


@pytest.fixture(scope="module")
def index(index_file):
    return read_index(index_file)


def read(index, *images):
    reader = BoardReader(index)
    for image in images:
        picture = image if isinstance(image, Picture) else Picture.from_rgb(np.array(image))
        reader.add(picture, find_hub(CLOCKS, picture))
    return reader.boards()


def seen(board):
    return [(card.slot, card.size, card.name) for card in board]


def drawn(row):
    return [(slot, SLOTS_OF[each["size"]], None if each in NEW else each["name"]) for slot, each in row.items()]


def without(index, name):
    decks = {}
    for size, deck in index.items():
        kept = [number for number, card in enumerate(deck.cards) if card.name != name]
        decks[size] = Deck([deck.cards[each] for each in kept], deck.coarse[kept], deck.fine[kept], deck.colours[kept])
    return decks


def through_h264(image, height):
    frame = av.VideoFrame.from_image(image.resize((round(image.width * height / image.height / 2) * 2, height)))
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, height, "yuv420p"
    encoder.time_base, encoder.options = Fraction(1, 30), {"qp": "33", "preset": "veryfast", "threads": "1"}
    packets = [*encoder.encode(frame.reformat(format="yuv420p")), *encoder.encode(None), None]
    (decoded,) = (each for packet in packets for each in decoder.decode(packet))
    return Picture.from_frame(decoded)


def on_desktop(image, size, share, corner):
    desktop = Image.new("RGB", size, "steelblue")
    desktop.paste(image.resize((round(image.width * share), round(image.height * share)), Image.LANCZOS), corner)
    return desktop


def covered(image, box):
    image = image.copy()
    image.paste((44, 24, 14), box)
    return image


def test_the_command_prints_one_line_for_several_pictures(sfot, index_file, tmp_path):
    frame = draw_fight({0: NET, 2: NEW[0], 9: OAR}, {})
    covered(frame, (260, 150, 415, 370)).save(tmp_path / "1.jpg")
    covered(frame, (900, 150, 1100, 370)).save(tmp_path / "2.jpg")

    outcome = sfot("board", tmp_path / "1.jpg", tmp_path / "2.jpg", SFOT_CARDS=str(index_file))

    board = [
        {"slot": 0, "size": 2, "id": "net", "name": "Net"},
        {"slot": 2, "size": 1, "id": None, "name": None},
        {"slot": 9, "size": 1, "id": "oar", "name": "Oar"},
    ]
    assert outcome.lines == [
        {"type": "board", "board": board, "streamer_board": [], "hero": "Vanessa", "streamer_hero": None}
    ]


LAYOUTS = {
    "as it is": lambda image: image,
    "360p": lambda image: through_h264(image, 360),
    "moved": lambda image: on_desktop(image, (1280, 720), 1, (-40, 21)),
    "inset": lambda image: on_desktop(image, (1600, 900), 0.6, (700, 60)),
    "with bars": lambda image: on_desktop(image, (1344, 720), 1, (32, 0)),
    "stretched": lambda image: image.resize((896, 480)),
    "on a phone": lambda image: on_desktop(image, (900, 1600), 0.7, (0, 500)),
    "cropped to the board": lambda image: image.crop((110, 190, 1040, 540)),
    "with the clock covered": lambda image: covered(image, (100, 250, 262, 480)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_rows_are_found(index, layout):
    boards = read(index, LAYOUTS[layout](draw_fight(UPPER, LOWER)))

    assert (seen(boards.board), seen(boards.streamer_board)) == (drawn(UPPER), drawn(LOWER))


@pytest.mark.parametrize("size", [(1, 1), (2000, 50), (3, 900), (640, 360)])
def test_a_picture_of_something_else_has_no_cards(index, size):
    assert astuple(read(index, draw_art("Noise").resize(size))) == ("board", (), (), None, None)


def test_unknown_cards_have_a_slot_and_a_size(index):
    row = {0: NEW[0], 1: NEW[1], 3: OAR, 5: NEW[2], 9: NEW[0]}

    assert seen(read(index, draw_fight(row, {})).board) == drawn(row)


def test_an_outline_in_few_of_the_pictures_is_no_card(index):
    assert read(index, draw_fight({4: NEW[0]}, {}), draw_fight({}, {}), draw_fight({}, {})).board == ()


def test_the_card_under_the_pointer_is_named(index):
    assert seen(read(index, draw_fight({}, LOWER, hovered=VAT)).streamer_board)[0] == (2, 2, "Vat")


def test_one_drawing_in_several_colours(index):
    row = dict(enumerate(BALLS))
    frame = draw_fight(row, {})

    assert seen(read(index, frame).board) == drawn(row)
    assert [card.name for card in read(without(index, "Red Ball"), frame).board] == [None, "Green Ball", "Blue Ball"]


@pytest.mark.parametrize(("second_name", "named"), [("Oar", "Oar"), ("Paddle", None)])
def test_one_picture_under_two_ids_is_named_only_if_the_names_agree(tmp_path, second_name, named):
    folder = write_catalogue(tmp_path, [OAR, OAR | {"id": "copy", "name": second_name}])
    draw_art("Oar").save(folder / "images/items/copy.png")
    index = read_index(build_index(folder, tmp_path / "index"))

    assert seen(read(index, draw_fight({4: OAR}, {})).board) == [(4, 1, named)]


@pytest.mark.parametrize(
    ("row", "hero"),
    [
        ({0: OAR, 1: NET, 3: ROCK}, "Vanessa"),
        ({0: OAR, 1: NET, 3: SHIP, 6: VIAL}, "Vanessa"),
        ({0: OAR, 1: NET, 3: VIAL}, None),
        ({0: OAR, 1: OAR, 2: ROCK}, None),
        ({0: OAR, 1: NET, 3: NEW[0], 4: NEW[1]}, None),
        ({0: ROCK, 1: BALLS[0]}, None),
    ],
    ids=["alone", "well ahead", "just ahead", "one card twice", "as many unknown", "common cards"],
)
def test_a_hero_needs_a_clear_lead(index, row, hero):
    assert read(index, draw_fight({}, row)).streamer_hero == hero


@pytest.fixture(scope="module")
def real_index(footage, tmp_path_factory):
    return read_index(build_index(footage / "cards", tmp_path_factory.mktemp("real") / "index"))


def real_stills(footage):
    """Each labelled still, with the cards that are not covered."""
    labels = list(csv.DictReader((footage / "boards.tsv").read_text().splitlines(), delimiter="\t"))
    for file in sorted({label["file"] for label in labels}):
        own = (label for label in labels if label["file"] == file and label["name"] != "?")
        cards = {(label["row"], int(label["slot"]), int(label["slots"]), label["name"]) for label in own}
        yield Image.open(footage / file).convert("RGB"), cards


def both_rows(boards):
    rows = {"upper": boards.board, "lower": boards.streamer_board}
    return {(row, *card) for row, board in rows.items() for card in seen(board)}


@pytest.mark.parametrize("height", [None, 480, 360])
def test_real_cards_are_named(footage, real_index, height):
    for image, cards in real_stills(footage):
        assert both_rows(read(real_index, through_h264(image, height) if height else image)) == cards


def test_a_real_card_left_out_of_the_catalogue_is_unknown(footage, real_index):
    for image, cards in real_stills(footage):
        picture = through_h264(image, 480)
        for *_, left_out in cards:
            expected = {(*place, None if name == left_out else name) for *place, name in cards}
            assert both_rows(read(without(real_index, left_out), picture)) == expected


def test_a_real_card_in_flames_is_named(footage, real_index):
    picture = through_h264(Image.open(footage / "gameplay/board-11.jpg"), 360)

    assert seen(read(real_index, picture).streamer_board)[0] == (3, 1, "Bayonet")


@pytest.mark.parametrize("name", ["Chunk of Gold", "Chunk of Lead", "Open Sign", "Closed Sign"])
def test_a_real_card_left_out_does_not_take_the_name_of_its_twin_in_other_colours(footage, real_index, name):
    (card,) = (card for deck in real_index.values() for card in deck.cards if card.name == name)
    frame = draw_fight({4: NEW[card.size - 1]}, {})
    art = Image.open(footage / f"cards/images/items/{card.id}.avif").resize((ART_WIDTHS[card.size], 137))
    frame.paste(art, (570, 215))

    assert seen(read(real_index, frame).board) == [(4, card.size, name)]
    assert seen(read(without(real_index, name), frame).board) == [(4, card.size, None)]
