"""The objective from its definition, with none of the package's solver in it."""

from itertools import product

import numpy as np
from scipy.optimize import lsq_linear
from scipy.spatial.distance import cdist


def squared_distances(model, X):
    if hasattr(model, "components_"):
        return cdist(X @ model.components_.T, X @ model.components_.T, "sqeuclidean")
    return chi2_terms(X) @ model.weights_


def chi2_terms(X):
    sums = X[:, None] + X
    return (X[:, None] - X) ** 2 / np.where(sums > 0, sums, 1)


def closest_on_segments(A, B):
    """Squared distances between degree-1 trajectories, by bounded least squares."""
    closest = np.empty((len(A), len(B)))
    for i, j in product(range(len(A)), range(len(B))):
        a, b = A.coefficients[i], B.coefficients[j]
        bounds = np.r_[A.lower[i], B.lower[j]], 1
        fit = lsq_linear(np.vstack([a[1:], -b[1:]]).T, b[0] - a[0], bounds, method="bvls")
        closest[i, j] = 2 * fit.cost
    return closest


def sampled(A, B, levels, reduce=np.min):
    """The least, or greatest, squared distance between grids of points on two trajectories."""
    grid = list(product(np.linspace(-1, 1, levels), repeat=A.n_parameters))
    a, b = (np.stack([T.at(np.maximum(theta, T.lower)) for theta in grid], 1) for T in (A, B))
    return np.array([[reduce(cdist(p, q, "sqeuclidean")) for q in b] for p in a])


def objective(model, X, y, closest=None):
    """Summed over every triplet. ``closest`` replaces the distances to impostors."""
    distances = squared_distances(model, X)
    closest = distances if closest is None else closest
    rho = getattr(model, "rho_", np.ones(model.target_neighbors_.shape))
    total = 0.0
    for (i, rank), j in np.ndenumerate(model.target_neighbors_):
        if j >= 0:
            pull = rho[i, rank] * distances[i, j]
            hinges = np.maximum(0, 1 + pull - closest[i, y != y[i]])
            total += pull + model.hinge_weight * hinges.sum()
    return total + penalty(model, X)


def penalty(model, X):
    if model.regularizer is None:
        return 0.0
    i, rank = np.nonzero(model.target_neighbors_ >= 0)
    j = model.target_neighbors_[i, rank]
    if hasattr(model, "components_"):
        M = model.metric_ * np.square(X[i] - X[j]).sum(axis=1).mean()
    else:
        M = np.diag(model.weights_) * chi2_terms(X)[i, j].sum(axis=1).mean()
    value = np.trace(M)
    if model.regularizer == "diagonal_dominant":
        value += model.off_diagonal_weight * (np.abs(M).sum() - np.trace(M))
    if model.regularizer == "logdet":
        value -= np.linalg.slogdet(M)[1] + len(M)
    return model.regularizer_weight * len(i) / len(M) * value
