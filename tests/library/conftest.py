import numpy as np
import pytest


@pytest.fixture
def people():
    """Vectors and labels of people with so many photos each, in shuffled order."""

    def made(photos, noise=0.6, seed=0):
        rng = np.random.default_rng(seed)
        person = rng.permutation(np.repeat(np.arange(len(photos)), photos))
        vectors = rng.normal(size=(len(photos), 32))[person]
        vectors += noise * rng.normal(size=vectors.shape)
        return vectors.astype(np.float32), np.char.add("p", person.astype(str))

    return made
