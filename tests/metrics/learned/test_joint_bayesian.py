import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import multivariate_normal

from bench.errors import UndefinedError
from bench.metrics.learned import gaussians
from bench.metrics.learned.gaussians import JointBayesian


def people(count, photos, features, seed=0):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(count), photos)
    between, within = rng.normal(size=(2, 6, features))
    X = rng.normal(size=(count, 6))[y] @ between + rng.normal(size=(len(y), 6)) @ within
    return X + rng.normal(0, 0.05, X.shape) + 5, y


def test_inner_products_are_the_likelihood_ratios_joint_term():
    X, y = people(40, 5, 4)
    means = X.reshape(40, 5, 4).mean(axis=1)
    between = np.cov(means.T, bias=True)
    total = between + (X - means[y]).T @ (X - means[y]) / 160
    same = multivariate_normal(cov=np.block([[total, between], [between, total]])).logpdf
    a, b, zero = X[0] - X.mean(axis=0), X[7] - X.mean(axis=0), np.zeros(4)
    joint = same([*a, *b]) - same([*a, *zero]) - same([*zero, *b]) + same([*zero, *zero])
    mapped = JointBayesian(shrinkage=1e-6).fit(X, y).transform(X)
    assert mapped[0] @ mapped[7] == pytest.approx(joint, rel=1e-3)


def test_neither_units_nor_the_approximate_axes_change_distances(monkeypatch):
    X, y = people(60, 4, 200)
    exact = pdist(JointBayesian(dim=12).fit(X, y).transform(X))
    monkeypatch.setattr(gaussians, "affordable_faces", lambda X: 10)
    X = (X * 1000).astype(np.float32)
    np.testing.assert_allclose(pdist(JointBayesian(dim=12).fit(X, y).transform(X)), exact, 1e-3)


def test_identical_photos_are_refused():
    X, y = people(5, 2, 4)
    with pytest.raises(UndefinedError, match="photos differ"):
        JointBayesian().fit(X[::2][y], y)
