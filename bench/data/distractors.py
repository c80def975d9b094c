"""Further faces that only make the gallery harder."""

import math
from dataclasses import replace

import numpy as np

from bench.data.faces import Draft
from bench.data.images.conversions import to_colour, to_grey
from bench.data.leaving_out import drop_excluded, drop_incomplete, drop_zeros
from bench.data.options import ReadOptions
from bench.data.standard_form import standardise
from bench.errors import InputError
from bench.messages import counted, sized


def add_distractors(draft: Draft, extra: Draft, source: str, options: ReadOptions) -> None:
    """Add them after the draft's own faces, each as a person that nobody else is."""
    drop_excluded(extra, options.exclude)
    drop_incomplete(extra, options.skip_incomplete)
    # They become vectors or images, as the faces are.
    size = None if draft.source_sizes is None else tuple(draft.source_sizes[0].tolist())
    fits = size and extra.samples.shape[1:] in ((math.prod(size),), (3 * math.prod(size),))
    are_rows = not size and extra.samples.ndim == 2
    standardise(extra, replace(options, vectors=are_rows, image_size=size if fits else None))
    extra.are_pixels = draft.are_pixels
    drop_zeros(extra)
    extra.skipped += [(failure.name, failure.reason) for failure in extra.failures]
    draft.heeded |= extra.heeded - {"--variable", "--faces-in"}
    own, count = len(draft.samples), len(extra.samples)
    samples = extra.samples
    if {samples.ndim, draft.samples.ndim} == {3, 4}:
        samples = to_grey(samples) if samples.ndim == 4 else to_colour(samples)
    if samples.shape[1:] != draft.samples.shape[1:]:
        if draft.samples.dtype == object:
            raise InputError("The faces are image files, so the distractors must be such too.")
        both_images = min(samples.ndim, draft.samples.ndim) > 2
        raise InputError(
            f"The distractors have shape {sized(samples.shape[1:])}, but the faces "
            f"{sized(draft.samples.shape[1:])}. "
            + ("Pass --resize HxW." if both_images else "Both must be made the same way.")
        )
    draft.source_sizes = None
    draft.samples = np.concatenate([draft.samples, samples])

    labels = np.array([], dtype=str) if draft.labels is None else draft.labels
    prefix = "~"
    while np.char.startswith(labels, prefix).any():
        prefix += "~"
    numbers = np.arange(1, count + 1).astype(f"U{len(str(count))}")
    draft.labels = np.concatenate([labels, np.char.add(f"{prefix}distractor ", numbers)])
    if draft.names is not None or extra.names is not None:
        rows = [draft.name_of(row) for row in range(own)] if draft.names is None else draft.names
        theirs = np.char.add(f"{source}/", numbers if extra.names is None else extra.names)
        draft.names = np.concatenate([rows, theirs])

    if draft.source_rows is not None:
        first = max([draft.source_rows[-1], *draft.failed_rows]) + 1
        draft.source_rows = np.append(draft.source_rows, first + np.arange(count))
    draft.columns.setdefault("split", np.full(own, ""))
    fillers = {"split": "distractor", "camera": "distractor", "group": "", "frame": 0, "quality": 1}
    for role, values in draft.columns.items():
        # Each is a template and a medium of its own.
        filler = fillers.get(role, draft.labels[own:])
        draft.columns[role] = np.concatenate([values, np.full(count, filler)])
    for name, values in draft.attributes.items():
        unknown = np.full(count, np.nan if values.dtype.kind == "f" else "")
        draft.attributes[name] = np.concatenate([values, unknown])
    if draft.landmarks is not None:
        points = extra.landmarks
        if points is None or points.shape[1:] != draft.landmarks.shape[1:]:
            raise InputError(
                "The faces have landmarks, and the distractors lack the same ones. "
                "List them in a manifest too, or --ignore the landmarks."
            )
        draft.landmarks = np.concatenate([draft.landmarks, points])
    draft.reading.append(f"Added {counted(count, 'distractor')} from {source}.")
    draft.skipped += [(f"{source}/{name}", reason) for name, reason in extra.skipped]
    draft.warnings += [f"{source}: {warning}" for warning in extra.warnings]
