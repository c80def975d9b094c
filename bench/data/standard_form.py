"""Whatever a reader found, brought to the shapes, types and scale that ``Faces`` promises."""

import numpy as np

from bench.arrays import Array
from bench.data import limits
from bench.data.faces import Draft, Framing
from bench.data.images.conversions import (
    blocks,
    cropped_and_resized,
    moved_landmarks,
    standard_scale,
    to_grey,
)
from bench.data.images.flattened import lies_sideways, unflatten
from bench.data.messages import quoted, sized
from bench.data.options import ReadOptions
from bench.errors import InputError

_CHANNELS = (1, 3, 4)


def standardise(draft: Draft, options: ReadOptions) -> None:
    draft.samples = _checked(draft.samples, draft.names)
    if draft.samples.ndim == 2:
        unflatten(draft, options)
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
    if lies_sideways(images):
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
