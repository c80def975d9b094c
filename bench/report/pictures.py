"""Images as text that a page can hold."""

import base64
import io
from collections.abc import Sequence

import numpy as np

from bench.arrays import Array
from bench.results.run import Run

# The longest side of a face on the page, in pixels.
SMALL = 64


def data_url(pixels: Array, largest: int | None = None) -> str:
    from PIL import Image

    image, file = Image.fromarray(pixels), io.BytesIO()
    if largest:
        image.thumbnail((largest, largest))
    image.save(file, "JPEG", quality=80, optimize=True)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def portraits(run: Run, count: int) -> list[str]:
    """One face each of some people, spread over those that the run stored pictures of."""
    if "thumbnails" not in run.faces:
        return []
    _, firsts = np.unique(run.faces["person"][run.faces["thumbnail_rows"]], return_index=True)
    chosen = firsts[:: max(1, len(firsts) // count)][:count]
    return [data_url(run.faces["thumbnails"][at], SMALL) for at in chosen]


def thumbnails_of(run: Run, rows: Sequence[int], room: int) -> dict[int, str]:
    """Those of as many of ``rows``, from the first, as fit in ``room`` bytes."""
    stored = {int(row): at for at, row in enumerate(run.faces.get("thumbnail_rows", ()))}
    found = {}
    for row in filter(stored.__contains__, rows):
        url = data_url(run.faces["thumbnails"][stored[row]], SMALL)
        if (room := room - len(f'"{row}":"{url}",')) < 0:
            break
        found[row] = url
    return found
