"""Looking for large faces first, so that a portrait is not searched pixel by pixel."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from PIL import Image
from pydantic import Field

from bench.arrays import Array
from bench.detection.detections import Box, Detection

# The side of the smallest face to look for, as a share of the photo's shorter side.
Share = Annotated[float, Field(gt=0, le=1)]

_FEWEST_PIXELS = 36
# Once a face is found, the search goes on to faces this many times smaller.
_RANGE = 4


def large_to_small(
    shape: tuple[int, ...], smallest: float, look: Callable[[float], list[Detection]]
) -> list[Detection]:
    """Calls ``look(side)``, which finds faces of that many pixels or more, with halving sides."""
    floor = max(_FEWEST_PIXELS, smallest * min(shape[:2]))
    side = max(floor, min(shape[:2]) / 2 / _RANGE)
    while True:
        faces = look(side)
        enough = max([floor, *(face.side / _RANGE for face in faces)])
        if side <= enough:
            return faces
        side = enough if faces else max(floor, side / 2)


def scaled(image: Image.Image, factor: float) -> Array:
    size = max(1, round(image.width * factor)), max(1, round(image.height * factor))
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR, reducing_gap=2))


def unscaled(box: Box, view: Array, image: Image.Image) -> Box:
    """A box in a scaled ``view`` of the image, in the image's own pixels."""
    across, down = image.width / view.shape[1], image.height / view.shape[0]
    return box[0] * across, box[1] * down, box[2] * across, box[3] * down
