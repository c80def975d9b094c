"""Further faces that only make the gallery harder."""

import numpy as np

from bench.data.draft import Draft
from bench.data.pixels import to_colour, to_grey
from bench.data.wording import counted, sized
from bench.errors import InputError


def append_distractors(draft: Draft, extra: Draft, source: str) -> None:
    """Add them after the draft's own faces, each as a person that nobody else is."""
    own, count = len(draft.samples), len(extra.samples)
    samples = extra.samples
    if {samples.ndim, draft.samples.ndim} == {3, 4}:
        samples = to_grey(samples) if samples.ndim == 4 else to_colour(samples)
    if samples.shape[1:] != draft.samples.shape[1:]:
        both_images = min(samples.ndim, draft.samples.ndim) > 2
        raise InputError(
            f"The distractors have shape {sized(samples.shape[1:])}, but the faces "
            f"{sized(draft.samples.shape[1:])}. "
            + ("Pass --resize HxW." if both_images else "Both must be made the same way.")
        )
    draft.samples = np.concatenate([draft.samples, samples])

    labels = np.array([], dtype=str) if draft.labels is None else draft.labels
    prefix = "~"
    while np.char.startswith(labels, prefix).any():
        prefix += "~"
    numbers = np.arange(1, count + 1).astype(f"U{len(str(count))}")
    draft.labels = np.concatenate([labels, np.char.add(f"{prefix}distractor ", numbers)])
    if draft.names is not None or extra.names is not None:
        rows = np.char.add("row ", np.arange(1, own + 1).astype(str))
        theirs = np.char.add(f"{source}/", numbers if extra.names is None else extra.names)
        draft.names = np.concatenate([rows if draft.names is None else draft.names, theirs])

    draft.columns.setdefault("split", np.full(own, ""))
    fillers = {"split": "distractor", "camera": "distractor", "group": "", "frame": 0}
    for role, values in draft.columns.items():
        draft.columns[role] = np.concatenate([values, np.full(count, fillers[role])])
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
