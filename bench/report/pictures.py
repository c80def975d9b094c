"""Images as text that a page can hold."""

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.results.run import Run

_LARGEST_SIDE = 64
_SHEET_COLUMNS = 64
# JPEG codes colour in blocks of 16 and grey in blocks of 8. Aligned tiles do not bleed.
_BLOCK = {3: 8, 4: 16}
_SAMPLE = 256


def data_url(pixels: Array) -> str:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=80, optimize=True)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def shrunk(pixels: Array) -> Array:
    if max(pixels.shape[:2]) <= _LARGEST_SIDE:
        return pixels
    from PIL import Image

    image = Image.fromarray(pixels)
    image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    return np.asarray(image)


def portraits(run: Run, count: int) -> list[str]:
    """One face each of some people, spread over those that the run stored pictures of."""
    if "thumbnails" not in run.faces:
        return []
    _, firsts = np.unique(run.faces["person"][run.faces["thumbnail_rows"]], return_index=True)
    chosen = firsts[:: max(1, len(firsts) // count)][:count]
    return [data_url(shrunk(run.faces["thumbnails"][at])) for at in chosen]


def thumbnail_sheet(run: Run, rows: Sequence[int], room: int) -> dict[str, Any] | None:
    """The thumbnails of as many of ``rows``, from the first, as fit in ``room`` bytes."""
    if "thumbnails" not in run.faces:
        return None
    stored = {row: at for at, row in enumerate(run.faces["thumbnail_rows"].tolist())}
    rows = [row for row in rows if row in stored]
    count = min(len(rows), _SAMPLE)
    ceiling = len(rows)
    # A first small sheet tells how many bytes a face takes.
    while count:
        tiles = np.stack([shrunk(run.faces["thumbnails"][stored[row]]) for row in rows[:count]])
        sheet = _sheet(tiles) | {"tiles": {row: at for at, row in enumerate(rows[:count])}}
        size = len(sheet["image"]) + len(str(sheet["tiles"]))
        if size <= room and count == ceiling:
            return sheet
        count = ceiling = min(ceiling, max(0, int(0.97 * count * room / size)))
    return None


def _sheet(tiles: Array) -> dict[str, Any]:
    count, height, width, *channels = tiles.shape
    block = _BLOCK[tiles.ndim]
    columns = min(count, _SHEET_COLUMNS)
    lines = math.ceil(count / columns)
    margins = [(0, 0), (0, -height % block), (0, -width % block), (0, 0)][: tiles.ndim]
    padded = np.pad(tiles, margins, mode="edge")
    _, step_y, step_x, *_ = padded.shape
    filled = np.zeros((lines * columns, *padded.shape[1:]), np.uint8)
    filled[:count] = padded
    laid_out = filled.reshape(lines, columns, *padded.shape[1:]).swapaxes(1, 2)
    return {
        "image": data_url(laid_out.reshape(lines * step_y, columns * step_x, *channels)),
        "width": width,
        "height": height,
        "columns": columns,
        "step": [step_x, step_y],
    }
