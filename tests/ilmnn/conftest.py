import numpy as np
import pytest
from sklearn.datasets import load_iris


@pytest.fixture(scope="session")
def iris():
    X, y = load_iris(return_X_y=True)
    X.flags.writeable = False
    return X, y


@pytest.fixture
def blobs():
    """``blobs(n, d)``: three overlapping classes with correlated features."""

    def make(n, d, seed=0):
        rng = np.random.default_rng(seed)
        y = np.arange(n) % 3
        points = rng.normal(size=(n, d)) + 3 * rng.normal(size=(3, d))[y] / np.sqrt(d)
        return points @ (np.eye(d) + rng.normal(size=(d, d)) / np.sqrt(4 * d)), y

    return make
