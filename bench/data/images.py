"""Many image files to one stack."""

import os
from collections import Counter
from pathlib import Path

import numpy as np

from bench.arrays import Array
from bench.data import limits
from bench.data.containers import Opener, files_in
from bench.data.decoding import DamagedImageError, NotAnImageError, decode
from bench.data.draft import Draft
from bench.data.excluding import clutter, excluded, exclusion_for
from bench.data.framing import framed
from bench.data.options import ReadOptions
from bench.data.ordering import path_key
from bench.data.pixels import to_colour, to_grey
from bench.data.roles import IMAGE_SUFFIX
from bench.data.wording import about, counted, listed, quoted, sized
from bench.errors import InputError

# Enough images to tell from their mean size whether all of them will fit.
_FORECAST_AFTER = 8


def read_collection(path: Path, options: ReadOptions) -> Draft:
    """The images of a folder or an archive, in natural order and as yet without labels."""
    draft = Draft()
    with files_in(path) as files:
        draft.skipped = sorted((name, reason) for name in files if (reason := clutter(name)))
        wanted = {name: opener for name, opener in files.items() if not clutter(name)}
        unwanted = excluded(wanted, options.exclude, draft)
        wanted = {name: opener for name, opener in wanted.items() if name not in unwanted}
        images = decode_all(wanted, options, all_are_images=False)
    others = sorted(wanted.keys() - images.keys())
    draft.skipped += [(name, "not an image") for name in others]
    if not images:
        found = f"only {listed(others)}. Pass a data file itself" if others else "nor anything else"
        raise InputError(
            "--exclude leaves no image." if unwanted else f"It holds no image, {found}."
        )
    names = sorted(images, key=path_key)
    stack_into(draft, names, images)
    wrapper = os.path.commonprefix(names).rpartition("/")[0]  # noqa: RUF071
    draft.names = np.array([name.removeprefix(wrapper + "/") for name in names])
    place = "folder" if path.is_dir() else "archive"
    draft.reading.append(f"Read {counted(len(names), 'image file')} from the {place}.")
    return draft


def decode_all(
    files: dict[str, Opener], options: ReadOptions, *, all_are_images: bool
) -> dict[str, tuple[Array, tuple[int, ...]]]:
    """Each image, cropped and resized, with the size that it had before."""
    images, damaged = {}, {}
    expected = sum(all_are_images or bool(IMAGE_SUFFIX.search(name)) for name in files)
    total = 0
    for name, opener in files.items():
        try:
            with about(quoted(name)), opener() as file:
                whole = decode(file)
                image = framed(whole, options)
        except (NotAnImageError, DamagedImageError) as error:
            if all_are_images or IMAGE_SUFFIX.search(name) or isinstance(error, DamagedImageError):
                damaged[name] = str(error)
            continue
        image = to_grey(image) if options.grey and image.ndim == 3 else image
        images[name] = image, whole.shape[:2]
        total += image.nbytes
        to_come = max(1, expected / len(images)) if len(images) >= _FORECAST_AFTER else 1
        limits.refuse_past(
            limits.ARRAY_BYTES, total * to_come, "The images", "Scale them down with --resize HxW."
        )
    if damaged:
        names = sorted(damaged, key=path_key)
        raise InputError(
            f"Cannot read {counted(len(names), 'image')}: {listed(names)} ({damaged[names[0]]}). "
            f"Replace what is damaged, or pass {exclusion_for(names, files)}."
        )
    return images


def stack_into(
    draft: Draft, names: list[str], images: dict[str, tuple[Array, tuple[int, ...]]]
) -> None:
    chosen = [images[name][0] for name in names]
    sizes = Counter(image.shape[:2] for image in chosen)
    ((usual, count),) = sizes.most_common(1)
    if len(sizes) > 1:
        odd = [name for name in names if images[name][0].shape[:2] != usual]
        raise InputError(
            f"The images differ in size: {count:,} of {len(names):,} are {sized(usual)}, but not "
            f"{listed(odd)} (the first is {sized(images[odd[0]][0].shape[:2])}). Leave those out "
            f"with {exclusion_for(odd, names)}, or scale all with --resize {sized(usual)}."
        )
    if any(image.ndim == 3 for image in chosen):
        chosen = [image if image.ndim == 3 else to_colour(image) for image in chosen]
    draft.samples = np.stack(chosen)
    draft.source_sizes = np.array([images[name][1] for name in names])
