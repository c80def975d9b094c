"""Choosing settings on classes that a fit has not seen."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from ilmnn._polynomials import Array

_FOLDS = 3
# With fewer classes than this to a fold, there is too little to tell apart.
_CLASSES_A_FOLD = 3
_MOST_QUERIES, _MOST_GALLERY = 1000, 5000
# A gain counts if it is this many standard errors above 0.
_EVIDENCE = 2


class Fold(NamedTuple):
    train: Array
    queries: Array
    gallery: Array
    units: Array  # for each query, what its score is averaged over: its class, or itself


def folds(labels: Array, random_state: Any) -> Iterator[Fold]:
    """Whole classes are held out, and query each other. Of few classes, points are held out, and
    query the training points. Every query has a match.
    """
    random = check_random_state(random_state)
    counts = np.bincount(labels)
    by_class = np.count_nonzero(counts > 1) >= _FOLDS * _CLASSES_A_FOLD
    turn = random.permutation(len(counts))
    turn = np.argsort(turn[np.argsort(counts[turn] < 2, kind="stable")])
    # Class after class in a random order, those with one member last.
    order = np.lexsort((random.permutation(len(labels)), turn[labels]))
    fold = turn[labels[order]] % _FOLDS if by_class else np.arange(len(labels)) % _FOLDS
    for k in range(_FOLDS):
        train, held = order[fold != k], order[fold == k]
        gallery = held[:_MOST_GALLERY] if by_class else random.permutation(train)[:_MOST_GALLERY]
        queries = gallery if by_class else held
        matches = np.bincount(labels[gallery], minlength=len(counts))[labels[queries]] - by_class
        queries = random.permutation(queries[matches > 0])[:_MOST_QUERIES]
        if len(queries):
            yield Fold(np.sort(train), queries, gallery, labels[queries] if by_class else queries)


def squared_distances(queries: Array, gallery: Array) -> Array:
    centre = gallery.mean(axis=0)
    queries, gallery = queries - centre, gallery - centre
    squares = queries @ (-2 * gallery.T)
    squares += np.einsum("qd,qd->q", queries, queries)[:, None]
    squares += np.einsum("gd,gd->g", gallery, gallery)
    return np.maximum(squares, 0, out=squares)


def average_precisions(distances: Array, fold: Fold, labels: Array) -> Array:
    """Each unit's mean average precision. A query is no match for itself, and loses ties."""
    same = labels[fold.queries, None] == labels[fold.gallery]
    wrong = np.sort(np.where(same, np.inf, distances), axis=1)
    same &= fold.queries[:, None] != fold.gallery
    precisions = np.empty(len(distances))
    for query, matches in enumerate(same):
        ahead = np.searchsorted(wrong[query], np.sort(distances[query, matches]), side="right")
        found = np.arange(1, len(ahead) + 1)
        precisions[query] = (found / (found + ahead)).mean()
    units = np.unique(fold.units, return_inverse=True)[1]
    return np.bincount(units, precisions) / np.bincount(units)


def best_with_evidence(scores: Array) -> int:
    """The best row of ``(settings, units)`` scores that is clearly above row 0, or else 0."""
    if scores.shape[1] < 2:
        return 0
    gains = scores - scores[0]
    means, errors = gains.mean(axis=1), gains.std(axis=1, ddof=1) / np.sqrt(gains.shape[1])
    return int(np.argmax(np.where(means > _EVIDENCE * errors, means, 0)))
