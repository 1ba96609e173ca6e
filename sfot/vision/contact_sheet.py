"""A picture of what calibration saw, for a person to check."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from sfot.profiles import Profile
from sfot.vision.picture import Picture, Window
from sfot.vision.verdict import Matchup

COLUMNS, CELL_WIDTH, FRAME_HEIGHT, CELL_HEIGHT, GUTTER = 4, 288, 162, 280, 12
PAPER, INK, REGION, COVER = "#17141c", "#f2e6d4", "#58e07c", "#ff5a5a"


def draw_contact_sheet(found: Sequence[Matchup], profile: Profile | None, font: Path) -> Image.Image:
    """For each matchup: its frame with the region and the covered edge marked, its plate, and what was read."""
    columns, rows = min(COLUMNS, max(1, len(found))), max(1, -(-len(found) // COLUMNS))
    sheet = Image.new("RGB", (GUTTER + columns * (CELL_WIDTH + GUTTER), GUTTER + rows * (CELL_HEIGHT + GUTTER)), PAPER)
    pen, face = ImageDraw.Draw(sheet), ImageFont.truetype(font, 14)
    if profile is None:
        pen.text((sheet.width / 2, sheet.height / 2), "No plate was found", INK, face, "mm")
        return sheet
    for index, matchup in enumerate(found):
        row, column = divmod(index, COLUMNS)
        x, y = GUTTER + column * (CELL_WIDTH + GUTTER), GUTTER + row * (CELL_HEIGHT + GUTTER)
        sheet.paste(_marked_frame(matchup.view.picture, profile), (x, y))
        crop = Image.fromarray(matchup.view.crop())
        sheet.paste(crop, (x, y + FRAME_HEIGHT + 2))
        seen = matchup.detection
        minutes, seconds = divmod(int(seen.time), 60)
        caption = (
            f"{minutes // 60}:{minutes % 60:02}:{seconds:02}   {seen.name or 'no name'}\n"
            f"{seen.state}, {seen.rank or 'no rank'}, confidence {seen.confidence:.2f}"
        )
        pen.text((x, y + FRAME_HEIGHT + crop.height + 6), caption, INK, face)
    return sheet


def _marked_frame(picture: Picture, profile: Profile) -> Image.Image:
    step = max(picture.width / CELL_WIDTH, picture.height / FRAME_HEIGHT)
    width, height = round(picture.width / step), round(picture.height / step)
    frame = Image.fromarray(picture.rgb(Window(0, 0, step, width, height)))
    pen = ImageDraw.Draw(frame)
    left, top, right, bottom = profile.region
    pen.rectangle((left * width, top * height, right * width, bottom * height), outline=REGION)
    if profile.covered_from is not None:
        pen.line([(profile.covered_from * width, side * height) for side in (top, bottom)], COVER, 2)
    return frame
