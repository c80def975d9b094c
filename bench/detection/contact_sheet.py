"""A picture of what was found, with the doubtful photos first."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont, ImageOps

from bench.arrays import Array
from bench.detection.cropping import read_rgb

_COLUMNS = 10
_SIDE, _GAP, _LINE = 112, 8, 15
_CAPTION_CHARACTERS = 17
_MOST_DOUBTFUL, _MOST_OTHERS = 30, 100


def contact_sheet(manifest: pd.DataFrame, content_of: Callable[[dict[Any, Any]], bytes]) -> bytes:
    """A PNG file. ``content_of`` gives the image file to show for a row of the manifest."""
    ordered = manifest.sort_values("score", kind="stable")
    several = "One of several faces" if "face" in manifest else "Picked among several faces"
    groups = [
        ("No face", ordered[ordered.faces_found == 0], _MOST_DOUBTFUL),
        (several, ordered[ordered.faces_found > 1], _MOST_DOUBTFUL),
        ("One face, lowest score first", ordered[ordered.faces_found == 1], _MOST_OTHERS),
    ]
    parts = [_section(title, rows, most, content_of) for title, rows, most in groups if len(rows)]
    png = io.BytesIO()
    Image.fromarray(np.vstack(parts)).save(png, "PNG", compress_level=3)
    return png.getvalue()


def _section(title: str, group: pd.DataFrame, most: int, content_of: Callable[..., bytes]) -> Array:
    rows, count = group[:most].to_dict("records"), len(group)
    width, height, heading = _SIDE + _GAP, _SIDE + 2 * _LINE + _GAP, 2 * _LINE + _GAP
    size = _COLUMNS * width + _GAP, heading + -(-len(rows) // _COLUMNS) * height
    sheet = Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(11)
    shown = f"{count:,}" if count == len(rows) else f"{len(rows)} of {count:,}"
    draw.text((_GAP, _GAP), f"{title} ({shown})", "black", ImageFont.load_default(16))
    for place, row in enumerate(rows):
        left, top = _GAP + place % _COLUMNS * width, heading + place // _COLUMNS * height
        if (pixels := read_rgb(content_of(row))) is not None:
            sheet.paste(ImageOps.contain(Image.fromarray(pixels), (_SIDE, _SIDE)), (left, top))
        for line, text in enumerate([row.get("person", ""), row["source"].rpartition("/")[2]]):
            caption = " ".join(text.split())
            if len(caption) > _CAPTION_CHARACTERS:
                caption = "..." + caption[1 - _CAPTION_CHARACTERS :]
            draw.text((left, top + _SIDE + line * _LINE), caption, "black", font)
    return np.asarray(sheet)
