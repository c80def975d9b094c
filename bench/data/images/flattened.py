"""Rows of pixels back into upright images, and telling such rows from embeddings."""

import math

import numpy as np

from bench.arrays import Array
from bench.data.faces import Draft
from bench.data.images.conversions import every_few, examples_of
from bench.data.messages import Guess, sized
from bench.data.options import ReadOptions
from bench.errors import InputError

_SMALLEST_SIDE = 8
# Neighbouring pixels of a photo correlate at 0.7 or more; an embedding's values, near 0.
_PIXEL_CORRELATION = 0.45


def unflatten(draft: Draft, options: ReadOptions) -> None:
    """Turn the draft's rows into images, if their size is given or they are plainly square."""
    length = draft.samples.shape[1]
    examples = examples_of(draft.samples)
    line = _line_length(examples)
    if options.vectors:
        draft.heeded |= {"--vectors"} if line else set()
        return
    if options.image_size is None and (line is None or line * line != length):
        if line:
            draft.are_pixels = True
            # Faces are taller than wide, whichever way the lines run.
            guess = sized(sorted((line, length // line), reverse=True))
            draft.warnings.append(
                f"The rows are taken as vectors, though they look like {guess} images: "
                f"image steps need --image-size {guess}."
            )
        return
    size = options.image_size or (math.isqrt(length), math.isqrt(length))
    if length not in (math.prod(size), 3 * math.prod(size)):
        raise InputError(
            f"--image-size {sized(size)} needs {math.prod(size):,} values per face "
            f"(or {3 * math.prod(size):,} in colour), but each has {length:,}."
        )
    if line and length == math.prod(size) and line not in size:
        draft.warnings.append(
            f"The pixels seem to run in lines of {line}, which --image-size {sized(size)} "
            "does not match. Look at the images with the inspect command."
        )
    draft.heeded.add("--pixel-order")
    order, planar = _layout(examples, size, options.pixel_order, draft.from_matlab)
    draft.samples = _as_images(draft.samples, size, order, planar)
    note = f"Each face is a {sized(size)} image, stored by {order}."
    is_stated = options.pixel_order or (order == "columns") == draft.from_matlab
    guess = Guess(f"{note[:-1]} (--pixel-order and --vectors say otherwise).")
    draft.reading.append(note if options.image_size and is_stated else guess)


def are_images(matrices: Array) -> bool:
    """Whether each matrix is one picture, and not a vector in each row."""
    return _line_length(examples_of(matrices.reshape(len(matrices), -1))) == matrices.shape[2]


def lies_sideways(images: Array) -> bool:
    """Whether the mean face mirrors top to bottom, and clearly not left to right."""
    from scipy.ndimage import gaussian_filter

    mean = every_few(images).mean(axis=0, dtype=float)
    mean = mean.mean(axis=-1) if mean.ndim == 3 else mean
    side = min(mean.shape)
    detail = gaussian_filter(mean, side / 32) - gaussian_filter(mean, side / 8)
    detail -= detail.mean()
    across, down = (np.sum((detail - np.flip(detail, axis)) ** 2) for axis in (1, 0))
    return bool(side >= 2 * _SMALLEST_SIDE and down < 0.5 * min(across, np.sum(detail**2)))


def _line_length(rows: Array) -> int | None:
    """How far apart the pixels of neighbouring image lines are; None if the rows show no lines."""
    length = rows.shape[1]
    spectrum = np.abs(np.fft.rfft(rows - rows.mean(axis=1, keepdims=True))) ** 2
    likeness = np.fft.irfft(spectrum.sum(axis=0), length)
    peaks = [
        lag
        for lag in range(_SMALLEST_SIDE, length // _SMALLEST_SIDE + 1)
        if length % lag == 0
        and likeness[lag] > max(likeness[lag - 1], likeness[lag + 1])
        and min(likeness[1], likeness[lag]) > _PIXEL_CORRELATION * likeness[0]
        # Interleaved colour repeats every third value, and is left to --image-size.
        and likeness[3] < likeness[2]
    ]
    return max(peaks, key=lambda lag: likeness[lag], default=None)


def _as_images(rows: Array, size: tuple[int, int], order: str, planar: bool) -> Array:
    lines = size if order == "rows" else size[::-1]
    images: Array
    if rows.shape[1] == math.prod(size):
        images = rows.reshape(-1, *lines)
    elif planar:
        images = np.moveaxis(rows.reshape(-1, 3, *lines), 1, -1)
    else:
        images = rows.reshape(-1, *lines, 3)
    return images if order == "rows" else images.swapaxes(1, 2)


def _layout(
    examples: Array, size: tuple[int, int], given: str | None, from_matlab: bool
) -> tuple[str, bool]:
    """The pixel order, and whether colours come plane by plane: the format's habit, unless
    another reading gives clearly smoother images or, for squares, upright faces."""

    def roughness(layout: tuple[str, bool]) -> float:
        images = _as_images(examples, size, *layout)
        return sum(np.abs(np.diff(images, axis=axis)).sum() for axis in (1, 2))

    usual, other = ("columns", "rows") if from_matlab else ("rows", "columns")
    orders = [given] if given else [usual] if size[0] == size[1] else [usual, other]
    layouts = [(order, planar) for order in orders for planar in (from_matlab, not from_matlab)]
    best = min(layouts, key=roughness)
    order, planar = best if roughness(best) < 0.9 * roughness(layouts[0]) else layouts[0]
    if len(orders) == 1 and not given and lies_sideways(_as_images(examples, size, order, planar)):
        order = other
    return order, planar
