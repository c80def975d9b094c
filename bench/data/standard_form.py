"""Whatever a reader found, brought to the shapes, types and scale that ``Faces`` promises."""

import math

import numpy as np

from bench.arrays import Array
from bench.data import limits
from bench.data.faces import Draft, Framing, blocks, every_few
from bench.data.images.conversions import (
    cropped_and_resized,
    moved_landmarks,
    standard_scale,
    to_grey,
)
from bench.data.options import ReadOptions
from bench.errors import InputError
from bench.messages import Guess, quoted, sized

_CHANNELS = (1, 3, 4)
_SMALLEST_SIDE = 8
# Neighbouring pixels of a photo correlate at 0.7 or more; an embedding's values, near 0.
_PIXEL_CORRELATION = 0.45


def standardise(draft: Draft, options: ReadOptions) -> None:
    if draft.samples.dtype == object and draft.samples.ndim == 1 and draft.names is not None:
        if draft.landmarks is not None:  # of undecoded photos, whose sizes are not yet known
            draft.landmarks = _checked_landmarks(draft.landmarks, np.full((len(draft), 2), np.inf))
        return
    draft.samples = _checked(draft.samples, draft.names)
    if draft.samples.ndim == 2:
        _unflatten(draft, options)
    if draft.samples.ndim > 2:
        _shape_images(draft, options)
    elif options.crop or options.resize:
        raise InputError(
            f"--crop and --resize need images, but the faces are vectors of "
            f"{draft.samples.shape[1]:,} values. If those are pixels, pass --image-size HxW."
        )
    elif draft.landmarks is not None:
        draft.landmarks = None
        draft.reading.append("The landmarks are not used, since the faces are vectors.")
    if draft.from_text and draft.samples.ndim == 2:
        draft.samples = draft.samples.astype(float, copy=False)
    is_mapped_rows = isinstance(draft.samples, np.memmap) and draft.samples.ndim == 2
    if not is_mapped_rows:
        draft.samples = np.ascontiguousarray(draft.samples)


def _checked(samples: Array, names: Array | None) -> Array:
    if samples.dtype.kind not in "biuf" or samples.ndim not in (2, 3, 4) or not samples.size:
        raise InputError(
            "Faces must be numbers, as vectors (n, d) or images (n, h, w) or (n, h, w, 3), "
            f"not {samples.dtype} of shape {samples.shape}."
        )
    if samples.dtype.kind == "b":
        return samples.astype(np.uint8)
    if samples.dtype.kind == "f" and samples.itemsize not in (4, 8):
        samples = samples.astype(np.float32 if samples.itemsize < 4 else np.float64)
    elif not samples.dtype.isnative:
        samples = samples.astype(samples.dtype.newbyteorder("="))
    for start, block in blocks(samples) if samples.dtype.kind == "f" else ():
        if not (finite := np.isfinite(block)).all():
            row = start + int(np.argwhere(~finite)[0, 0])
            face = f"Face {row + 1}" if names is None else quoted(names[row])
            raise InputError(
                f"{face} holds NaN or infinity. Mend it or, in a file, leave such faces out "
                "with --skip-incomplete."
            )
    return samples


def _shape_images(draft: Draft, options: ReadOptions) -> None:
    images, factor, note = standard_scale(_channels_last(draft.samples))
    draft.framing = Framing(options.crop, options.resize, factor)
    draft.reading += [note] if note else []
    if images.ndim == 4 and all((b[..., 1:] == b[..., :1]).all() for _, b in blocks(images)):
        images = images[..., 0]
    if draft.source_sizes is None:
        if options.image_size not in (None, images.shape[1:3]):
            raise InputError(
                f"The images are {sized(images.shape[1:3])}, which --image-size contradicts. "
                "To scale them, use --resize."
            )
        draft.source_sizes = np.broadcast_to(images.shape[1:3], (len(images), 2))
        if options.crop or options.resize:
            size = len(images) * cropped_and_resized(images[0], options).nbytes
            limits.refuse_past(limits.ARRAY_BYTES, size, "The images", "Lower --resize.")
            images = np.stack([cropped_and_resized(image, options) for image in images])
        if options.grey and images.ndim == 4:
            images = to_grey(images)
            draft.heeded.add("--grey")
    draft.samples = images
    if _lies_sideways(images):
        draft.warnings.append(
            "The faces seem to lie on their side. Look at them with the inspect command; "
            "for rows of pixels, check --image-size (height first) and --pixel-order."
        )
    if draft.landmarks is not None:
        points = _checked_landmarks(draft.landmarks, draft.source_sizes)
        draft.landmarks = moved_landmarks(points, draft.source_sizes, options)


def _channels_last(images: Array) -> Array:
    if images.ndim == 3:
        return images
    if images.shape[3] not in _CHANNELS:
        if images.shape[1] not in _CHANNELS:
            raise InputError(
                f"Each face is {sized(images.shape[1:])}, which is no image: "
                "the first or last axis must hold 1, 3 or 4 channels."
            )
        images = np.moveaxis(images, 1, 3)
    return images[..., 0] if images.shape[3] == 1 else images[..., :3]


def _checked_landmarks(landmarks: Array, sizes: Array) -> Array:
    is_pairs = landmarks.shape[2:] == (2,) or (landmarks.ndim == 2 and landmarks.shape[1] % 2 == 0)
    if landmarks.dtype.kind not in "iuf" or not is_pairs or not np.isfinite(landmarks).all():
        raise InputError("Landmarks must be finite (x, y) pairs: an array of shape (n, k, 2).")
    points = landmarks.reshape(len(landmarks), -1, 2).astype(float)
    if np.abs(points).max() <= 1.5 < sizes.min() / 4:
        raise InputError(
            "The landmarks look like fractions of the image. Give them in pixels, or --ignore them."
        )
    if np.mean((points < -1) | (points > sizes[:, None, ::-1])) > 0.25:
        raise InputError(
            "Many landmarks lie outside their images. Give them as (x, y) in the pixels of "
            "the files before --crop and --resize, or --ignore them."
        )
    return points


def _unflatten(draft: Draft, options: ReadOptions) -> None:
    """Turn the draft's rows into images, if their size is given or they are plainly square."""
    length = draft.samples.shape[1]
    examples = np.array(every_few(draft.samples), float)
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
    return _line_length(matrices.reshape(len(matrices), -1).astype(float)) == matrices.shape[2]


def _lies_sideways(images: Array) -> bool:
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
    if len(orders) == 1 and not given and _lies_sideways(_as_images(examples, size, order, planar)):
        order = other
    return order, planar
