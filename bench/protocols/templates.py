"""Templates: several photos of one person, compared as one."""

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.data.faces import Faces
from bench.errors import UndefinedError
from bench.protocols.pair_folds import PairSplit
from bench.protocols.split import Split
from bench.threads import in_parts

_BLOCK_VALUES = 2**19


def is_pooled(faces: Faces, split: Split) -> bool:
    if isinstance(split, PairSplit):
        return split.templates
    return split.enrol_mean or "template" in faces.columns


def pooling_remark(faces: Faces, split: Split) -> str:
    """Whether photos were pooled, and how; empty if nothing suggests that they might be."""
    weighing = {"media": "each medium counts once", "quality": "photos are weighted by quality"}
    if not is_pooled(faces, split):
        if "template" in faces.columns:
            return "The list names photos, so the data's templates are not pooled."
        unused = " and ".join(name for name in weighing if name in faces.columns)
        return f"With no template column, photos are not pooled by {unused}." if unused else ""
    queries = len(np.unique(first_photos(faces, split.query)))
    gallery = len(np.unique(first_photos(faces, split.gallery, split.enrol_mean)))
    what = [f"{len(split.query):,} photos into {queries:,} templates"]
    if not np.array_equal(split.query, split.gallery):
        into = "means, one a person" if split.enrol_mean else "templates"
        what = [f"the queries' {what[0]}"] * ("template" in faces.columns)
        what.append(f"the gallery's {len(split.gallery):,} photos into {gallery:,} {into}")
    how = "".join(f"; {text}" for name, text in weighing.items() if name in faces.columns)
    return f"Pooled {' and '.join(what)}{how}; every vector is then scaled to length 1."


def _within(faces: Faces, rows: Array, owners: Array, column: str) -> Array:
    """A number for each value that the column takes within an owner; an empty cell is alone."""
    if column not in faces.columns:
        return np.arange(len(rows))
    texts = faces.columns[column][rows].astype(str)
    value = np.where(texts == "", len(rows) + np.arange(len(rows)), pd.factorize(texts)[0])
    return pd.factorize(owners.astype(np.int64) * 2 * len(rows) + value)[0]


def first_photos(faces: Faces, rows: Array, by_person: bool = False) -> Array:
    """For each of these rows, the first among them of its template, which stands for it."""
    person = faces.person[rows]
    template = person if by_person else _within(faces, rows, person, "template")
    _, first, inverse = np.unique(template, return_index=True, return_inverse=True)
    return rows[first[inverse]]


def pool(faces: Faces, rows: Array, values: Array, by_person: bool = False) -> tuple[Array, Array]:
    """The rows that stand for the templates, and their vectors of length 1.

    Photos are weighted by their quality and averaged within a medium; the media are summed.
    """
    from scipy.sparse import csr_matrix

    firsts, template = np.unique(first_photos(faces, rows, by_person), return_inverse=True)
    medium = _within(faces, rows, template, "media")
    weights = 1 / np.bincount(medium)[medium]
    if "quality" in faces.columns:
        quality = faces.columns["quality"][rows].astype(float)
        if not (quality >= 0).all():
            raise UndefinedError("quality weighs the photos of a template, so cannot be negative")
        # A template whose photos all have quality 0 is still a template.
        weights *= np.where(np.bincount(template, quality)[template] > 0, quality, 1)
    order, sums = np.argsort(template, kind="stable"), np.zeros((len(firsts), values.shape[1]))

    def add(part: slice) -> None:
        """A few photos at a time, since the product takes a float64 copy of them."""
        some = order[part]
        own = template[some] - template[some[0]]
        starts = np.searchsorted(own, np.arange(own[-1] + 2))
        shares = csr_matrix((weights[some], np.arange(len(some)), starts))
        sums[template[some[0]] : template[some[-1]] + 1] += shares @ values[some]

    list(in_parts(add, len(rows), max(1, _BLOCK_VALUES // values.shape[1]), threads=1))
    lengths = np.sqrt(np.einsum("ij,ij->i", sums, sums))[:, None]
    return firsts, np.divide(sums, np.where(lengths > 0, lengths, 1), out=sums)
