"""Where the fast solver begins when it is told: ``init``, or the last fit."""

from typing import Any

import numpy as np
from scipy import linalg
from sklearn.utils import check_array, check_random_state

from ilmnn._polynomials import Array
from ilmnn._problem import Problem

NAMES = ("auto", "identity", "pca", "lda", "random")
# A given start is rescaled if its mean target distance is further than this factor from 1.
_SCALE_RANGE = 100


def named_start(name: str, problem: Problem, rank: int | None, random_state: Any) -> Array:
    """An L in the problem's units."""
    points = problem.coefficients[:, 0]
    features = points.shape[1]
    rank = rank or features
    if name == "identity":
        L = np.eye(rank, features)
    elif name == "random":
        L = check_random_state(random_state).normal(size=(rank, features))
    elif name == "pca":
        L = linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][:rank]
    else:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        L = LinearDiscriminantAnalysis().fit(points, problem.labels).scalings_.T[:rank]
    return L / np.sqrt(_mean_target_distance(problem, L))


def given_start(init: Any, problem: Problem, rank: int | None) -> Array:
    """The user's L, in the problem's units."""
    L, features = check_array(init, dtype=float, input_name="init"), problem.coefficients.shape[2]
    if L.shape[1] != features or len(L) != (rank or len(L)):
        raise ValueError(f"init must have shape ({rank or 'rows'}, {features}), got {L.shape}.")
    L = L * np.sqrt(problem.unit)
    scale = _mean_target_distance(problem, L)
    return L if 1 / _SCALE_RANGE < scale < _SCALE_RANGE else L / np.sqrt(scale)


def _mean_target_distance(problem: Problem, L: Array) -> float:
    mapped, (left, right) = problem.coefficients[:, 0] @ L.T, problem.target_pairs
    return float(np.square(mapped[left] - mapped[right]).sum(axis=1).mean()) or 1.0
