"""Many image files to one stack, which is the only copy of their pixels."""

from collections import Counter

import numpy as np

from bench.arrays import Array
from bench.data import limits
from bench.data.faces import Draft
from bench.data.images.conversions import cropped_and_resized, standard_scale, to_grey
from bench.data.images.decoding import DamagedImageError, decode_with_scale
from bench.data.labels import path_key
from bench.data.leaving_out import exclusion_for
from bench.data.options import ReadOptions
from bench.errors import InputError
from bench.messages import about, counted, listed, quoted, sized

# A cropped face seldom has a shorter side of this many pixels; a whole photo does.
_SCENE_SIDE = 400
_ADVISED_SIDE = 128
_PREPARE = (
    "If they are whole photos, find the faces: with --suite networks, with a network or a detector "
    "in --rep (as in 'cascade | lbp'), or with bench prepare PHOTOS --out DIR."
)


def decode_files(draft: Draft, options: ReadOptions) -> None:
    """Fill in the samples, going through ``Draft.files`` in the order that is quickest to read."""
    names = draft.paths
    rows: dict[str, list[int]] = {name: [] for name in draft.files}
    for row, name in enumerate(names):
        rows[name].append(row)
    stack, unreadable, sizes, unscaled = None, {}, {}, []
    draft.source_sizes = np.zeros((len(names), 2), int)
    for name, opener in draft.files.items():
        try:
            with about(quoted(name)), opener() as file:
                whole, is_scaled = decode_with_scale(file)
                image = cropped_and_resized(whole, options)
        except DamagedImageError as error:
            unreadable[name] = str(error)
            continue
        if options.grey and image.ndim == 3:
            image = to_grey(image)
            draft.heeded.add("--grey")
        sizes[name], draft.source_sizes[rows[name]] = image.shape[:2], whole.shape[:2]
        unscaled += [] if is_scaled else rows[name]
        if stack is None or stack.shape[1:3] == image.shape[:2]:
            stack = _holding(stack, image, len(names))
            stack[rows[name]] = image[..., None] if image.ndim < stack.ndim - 1 else image
    if unreadable or stack is None:
        odd = sorted(unreadable, key=path_key)
        way_out = f" Or pass {exclusion_for(odd, names)}." if sizes else ""
        raise InputError(
            f"Cannot read {counted(len(odd), 'image')}: {listed(odd)} ({unreadable[odd[0]]}). "
            f"Convert or replace {'it' if len(odd) == 1 else 'them'}.{way_out}"
        )
    _refuse_mixed_sizes({name: sizes[name] for name in names})
    if 0 < len(unscaled) < len(names):
        _match_scale(stack, unscaled, names)
    if not options.crop and np.median(draft.source_sizes.min(axis=1)) >= _SCENE_SIDE:
        draft.warnings.append(f"The images are large, and each is scored as one face. {_PREPARE}")
    draft.samples, draft.files = stack, {}


def _holding(stack: Array | None, image: Array, count: int) -> Array:
    """A stack that has the colour and the depth for this image too."""
    shape, dtype = image.shape, image.dtype
    if stack is not None:
        shape, dtype = max(shape, stack.shape[1:], key=len), np.result_type(stack, image)
        if (shape, dtype) == (stack.shape[1:], stack.dtype):
            return stack
    size = count * np.prod(shape, dtype=float) * dtype.itemsize
    limits.refuse_past(limits.ARRAY_BYTES, size, "The images", _scaling(shape[:2], count))
    wider = np.zeros((count, *shape), dtype)
    if stack is not None:
        # Memory that is never written to is never taken.
        for row in np.flatnonzero([face.any() for face in stack]):
            wider[row] = stack[row, ..., None] if stack.ndim < wider.ndim else stack[row]
    return wider


def _scaling(size: tuple[int, ...], count: int) -> str:
    """Advice for images that are about this size: a --resize whose result is sure to fit."""
    room = (limits.ARRAY_BYTES / (12 * count * size[0] * size[1])) ** 0.5
    is_scene = min(size) >= _SCENE_SIDE
    factor = min(1, room, _ADVISED_SIDE / max(size) if is_scene else 1)
    flag = f"--resize {sized(max(1, int(side * factor)) for side in size)}"
    if is_scene:
        return f"{_PREPARE} If they are crops, pass {flag}."
    return f"Scale all with {flag}. A network, or a detector in --rep, takes any sizes."


def _refuse_mixed_sizes(sizes: dict[str, tuple[int, ...]]) -> None:
    ((usual, count),) = Counter(sizes.values()).most_common(1)
    if odd := [name for name, size in sizes.items() if size != usual]:
        are_few = len(odd) <= len(sizes) / 4 and min(usual) < _SCENE_SIDE
        raise InputError(
            f"The images differ in size: {count:,} of {len(sizes):,} are {sized(usual)}, but not "
            f"{listed(odd)} (the first is {sized(sizes[odd[0]])}). {_scaling(usual, len(sizes))}"
            + (f" Or leave those out with {exclusion_for(odd, sizes)}." if are_few else "")
        )


def _match_scale(stack: Array, rows: list[int], names: list[str]) -> None:
    """Bring files of floats to the 0-255 of the other files."""
    scaled = standard_scale(stack[rows])[0]
    if scaled.min() < 0 or not 1 < scaled.max() <= 255:
        odd = [names[row] for row in rows]
        raise InputError(
            f"{listed(odd)} hold floats from {scaled.min():.3g} to {scaled.max():.3g}, and the "
            f"other images 0-255. Save all alike, or pass {exclusion_for(odd, names)}."
        )
    stack[rows] = scaled
