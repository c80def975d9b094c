"""Degree-1 ILMNN written out directly: one semidefinite constraint for each triplet."""

import cvxpy as cp
import numpy as np


def programme(X, y, factor, targets, rho):
    """For features scaled by ``[1 / factor, factor]``, k = 1, hinge weight 1 and no regulariser."""
    features = X.shape[1]
    size = 1 + 2 * features
    middle, half = (factor + 1 / factor) / 2, (factor - 1 / factor) / 2
    corner = np.diag(np.eye(size)[0])
    M = cp.Variable((features, features), PSD=True)
    cost, constraints = [], []
    for i, j in enumerate(targets):
        pull = rho[i] * ((X[i] - X[j]) @ M @ (X[i] - X[j]))
        impostors = X[y != y[i]]
        slacks = cp.Variable(len(impostors), nonneg=True)
        cost.append(pull + cp.sum(slacks))
        for index, other in enumerate(impostors):
            A = np.vstack([middle * (X[i] - other), half * np.diag(X[i]), -half * np.diag(other)])
            box = cp.Variable(size - 1, nonneg=True)
            margin = pull + 1 - slacks[index] + cp.sum(box)
            constraints.append(A @ M @ A.T - margin * corner + cp.diag(cp.hstack([0, box])) >> 0)
    return cp.Problem(cp.Minimize(sum(cost)), constraints)
