"""A picture of a photo beside the faces found for it."""

import math
import textwrap
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from bench.arrays import Array
from bench.data.faces import Faces
from bench.data.photos import thumbnails
from bench.errors import InputError

_SIDE, _GAP, _CAPTION, _COLUMNS = 128, 12, 54, 6
_CAPTION_CHARACTERS = 19


def save_lineup(photo: Array, faces: Faces, rows: Array, distances: Array, path: Path) -> None:
    shown = Faces(np.concatenate([photo[None], faces.samples[rows]]), np.arange(len(rows) + 1))
    captions = ["The photo"] + [
        "\n".join(
            [
                *textwrap.wrap(f"{rank}. {faces.labels[row]}", _CAPTION_CHARACTERS, max_lines=2),
                f"{distance:.4g}",
            ]
        )
        for rank, (row, distance) in enumerate(zip(rows, distances, strict=True), start=1)
    ]
    width, height = _SIDE + _GAP, _SIDE + _CAPTION + _GAP
    columns, lines = min(_COLUMNS, len(shown)), math.ceil(len(shown) / _COLUMNS)
    sheet = Image.new("RGB", (columns * width + _GAP, lines * height + _GAP), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    for place, pixels in enumerate(thumbnails(shown, shown.labels, _SIDE)):
        left, top = _GAP + place % _COLUMNS * width, _GAP + place // _COLUMNS * height
        sheet.paste(ImageOps.contain(Image.fromarray(pixels), (_SIDE, _SIDE)), (left, top))
        draw.text((left, top + _SIDE + 4), captions[place], fill="black", font=font)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        sheet.save(path)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot write the picture {path}: {error}.") from None
