"""What was read, as a table and as a picture."""

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from bench.arrays import Array
from bench.data.duplicates import duplicate_groups
from bench.data.faces import Faces
from bench.data.photos import thumbnails

if TYPE_CHECKING:
    import pandas as pd

SHEET_PEOPLE = 60
SHEET_PHOTOS = 10
_PEOPLE_PER_COLUMN = 20
_SIDE = 64
_CAPTION_WIDTH = 110
_CAPTION_CHARACTERS = 18
_GAP = 2


def summary(faces: Faces) -> "pd.DataFrame":
    """A row per person: photos, how many of them have an exact copy, and photos per split."""
    import pandas as pd

    def count(rows: Array | slice) -> Array:
        return np.bincount(faces.person[rows], minlength=len(faces.people))

    copies = np.concatenate([np.empty(0, int), *duplicate_groups(faces)])
    table = {"person": faces.people, "photos": count(slice(None)), "duplicated": count(copies)}
    if (split := faces.columns.get("split")) is not None:
        table |= {str(name): count(split == name) for name in np.unique(split) if name}
    return pd.DataFrame(table)


def contact_sheet(faces: Faces) -> Image.Image:
    """A strip of photos per person; of many people, those with the most photos."""
    photos = np.bincount(faces.person)
    shown = np.sort(np.argsort(-photos, kind="stable")[:SHEET_PEOPLE])
    strips = [thumbnails(faces, _spread(faces.person == person), _SIDE) for person in shown]
    height, width = (side + _GAP for side in strips[0].shape[1:3])
    height = max(height, 12)
    column_width = _CAPTION_WIDTH + width * max(map(len, strips))
    columns = -(-len(shown) // _PEOPLE_PER_COLUMN)
    rows = -(-len(shown) // columns)
    sheet = Image.new("RGB", (columns * column_width, rows * height), "white")
    draw = ImageDraw.Draw(sheet)
    for position, (person, strip) in enumerate(zip(shown, strips, strict=True)):
        left, top = position // rows * column_width, position % rows * height
        caption = " ".join(faces.people[person].split())[:_CAPTION_CHARACTERS]
        draw.text((left + 4, top + height // 2 - 6), caption, fill="black")
        for place, image in enumerate(strip):
            sheet.paste(Image.fromarray(image), (left + _CAPTION_WIDTH + place * width, top))
    return sheet


def _spread(chosen: Array) -> Array:
    rows = np.flatnonzero(chosen)
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), SHEET_PHOTOS)).round().astype(int)]
