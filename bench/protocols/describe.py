"""What a split amounts to: whether it can be scored, and a sentence that says what it is."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bench.arrays import Array
from bench.data.faces import Faces
from bench.data.known_datasets import in_own_words
from bench.errors import InputError
from bench.protocols.parts import tracks
from bench.protocols.split import Split


def check_split(faces: Faces, split: Split, strangers: bool = False) -> None:
    """Refuse a split that is malformed, lets training see a query, or has nothing to score."""
    _check_form(faces, split)
    if split.cross_camera and "camera" not in faces.columns:
        raise InputError("cross_camera needs a camera or track column, and the data has none.")
    for option, used in (("misalign", any(split.misalignment)), ("degrade", split.degradation)):
        if used and not faces.has_images:
            raise InputError(f"{option} needs images: give --image-size if the vectors are pixels.")
    for name, rows in (("training", split.train), ("validation", split.validation)):
        if rows is not None and np.isin(split.query, rows).any():
            raise InputError(f"The protocol puts faces among both the {name} faces and queries.")
    matched = _has_match(faces, split)
    if not matched.any():
        where = " from another camera" if split.cross_camera else ""
        raise InputError(
            f"No query has a photo of the same person{where} in the gallery, so nothing can be "
            "scored: check the labels, or choose another protocol."
        )
    if strangers and matched.all():
        raise InputError("An open-set split needs probes of people who are not in the gallery.")
    if not strangers and np.ptp(faces.person[np.concatenate([split.query, split.gallery])]) == 0:
        raise InputError("The test faces are all of one person: at least two are needed.")


def _check_form(faces: Faces, split: Split) -> None:
    for name in ("train", "query", "gallery", "validation"):
        rows = getattr(split, name)
        if name == "validation" and rows is None:
            continue
        if not (isinstance(rows, np.ndarray) and rows.ndim == 1 and rows.dtype.kind in "iu"):
            raise InputError(f"A split's {name} must be a 1-D integer array of row numbers.")
        if np.any(rows[1:] <= rows[:-1]):
            raise InputError(f"A split's {name} rows must be ascending, without repeats.")
        if len(rows) and (rows[0] < 0 or rows[-1] >= len(faces)):
            raise InputError(f"A split's {name} rows must lie between 0 and {len(faces) - 1}.")


def _has_match(faces: Faces, split: Split) -> Array:
    def in_gallery(key: Array) -> Array:
        return np.bincount(key[split.gallery], minlength=key.max() + 1)[key[split.query]]

    left_out = (
        in_gallery(tracks(faces)) if split.cross_camera else np.isin(split.query, split.gallery)
    )
    return in_gallery(faces.person) > left_out


def unused_columns(faces: Faces, splits: Mapping[str, Sequence[Split]]) -> list[str]:
    """Warnings of what the data states and none of these protocols, by their specs, heeds."""
    found = []
    stated = set(np.unique(faces.columns.get("split", [])).tolist()) - {"", "distractor"}
    if stated and not any(spec.partition("(")[0] == "given" for spec in splits):
        found.append("The data has a split column, which this run's protocol does not follow.")
    if "camera" in faces.columns and not any(s[0].cross_camera for s in splits.values()):
        found.append(
            "Matches from the query's own camera or track count in this run, so its scores "
            "do not show that anyone is found through another camera."
        )
    return found


def _counted(counts: Iterable[int], one: str = "face", many: str = "faces") -> str:
    low, *_, high = sorted([*counts] * 2)
    number = f"{low:,}" if low == high else f"{low:,} to {high:,}"
    return f"{number} {one if high == 1 else many}"


def describe(faces: Faces, splits: Sequence[Split], verb: str, strangers: bool) -> str:
    """One sentence on how the faces were divided."""

    def size(part: str) -> str:
        rows = [getattr(split, part) for split in splits]
        people = (int(np.count_nonzero(np.bincount(faces.person[r]))) for r in rows)
        return f"{_counted(map(len, rows))} of {_counted(people, 'person', 'people')}"

    first = splits[0]
    clauses = [f"training uses {size('train')}" if len(first.train) else "nothing is trained"]
    held = [len(split.validation) for split in splits if split.validation is not None]
    if held:
        clauses[0] += f" and validation {_counted(held)}"
    seen = any(np.isin(faces.person[s.query], faces.person[s.train]).any() for s in splits)
    queries = size("query")
    if np.array_equal(first.gallery, first.train):
        gallery = "the training faces"
    else:
        if len(first.train):
            queries += " (with people seen in training)" if seen else " unseen in training"
        among_themselves = np.array_equal(first.query, first.gallery)
        gallery = "each other" if among_themselves else f"a gallery of {size('gallery')}"
    clauses.append(f"{queries} {verb} {gallery}")
    unknown = [int(np.sum(~_has_match(faces, split))) for split in splits]
    if strangers:
        clauses.append(f"the people in {_counted(unknown, 'probe', 'probes')} are not enrolled")
    elif any(unknown):
        clauses.append(f"{_counted(unknown, 'query has', 'queries have')} no match to find")
    if first.cross_camera:
        clauses.append("matches from the query's own camera are left out")
    if any(first.misalignment):
        degrees, pixels = first.misalignment
        clauses.append(f"test faces are misaligned by up to {degrees:g}° and {pixels:g} px")
    if first.degradation:
        clauses.append("queries are degraded ({}, strength {:g})".format(*first.degradation))
    sentence = "; ".join(clauses)
    if len(splits) > 1:
        sentence = f"in each of {len(splits)} splits, {sentence}"
    return in_own_words(faces.card, f"{sentence[0].upper()}{sentence[1:]}.")
