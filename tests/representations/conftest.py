import numpy as np
import pytest

from bench.representations.chain import Chain
from bench.spec import parse


@pytest.fixture
def fit():
    """Fits a spec. Without labels, each four faces in a row are one person."""

    def fitted(spec, samples, labels=None, landmarks=None, seed=0):
        labels = np.arange(len(samples)) // 4 if labels is None else labels
        return Chain(parse(spec, "representation"), seed).fit(samples, labels, landmarks)

    return fitted


@pytest.fixture
def features(fit):
    """Fits a spec and gives the features of the same faces."""
    return lambda spec, X, landmarks=None: fit(spec, X, None, landmarks).transform(X, landmarks)


@pytest.fixture
def images(few_faces):
    return few_faces[0][:24]


@pytest.fixture
def noise():
    """Images with no two pixels equal, so that no peer's rounding decides a tie."""
    return np.random.default_rng(0).uniform(0, 255, (3, 28, 23)).astype(np.float32)
