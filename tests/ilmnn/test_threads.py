import threading
from importlib import import_module

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from ilmnn import ILMNN, Trajectories, _threads
from ilmnn._geometry import kinds


@pytest.fixture(autouse=True)
def _beside_a_blas_without_threads():
    """SCS brings one, which always reports a single thread."""
    import_module("scs")
    _threads._thread_pools.cache_clear()


@pytest.mark.parametrize("regularizer", ["l2", "diagonal"])
def test_a_fit_on_its_own_threads_reaches_the_same_optimum(regularizer, monkeypatch):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 4
    X = 0.3 * rng.normal(size=(4, 40))[y] + rng.normal(size=(60, 40))
    paths = Trajectories.from_copies([X, X + 0.2 * rng.normal(size=X.shape)])
    used, batches = set(), kinds._batches

    def watched(*arguments):
        used.add(threading.get_ident())
        return batches(*arguments)

    def objective(threads):
        with threadpool_limits(threads, "blas"):
            before = threadpool_info()
            model = ILMNN(regularizer=regularizer, rho_exponent=0).fit(X, y, trajectories=paths)
            assert threadpool_info() == before
        return model.objective_

    monkeypatch.setattr(kinds, "_batches", watched)
    for module, name, value in (
        (_threads, "_THREADED_SIZE", 1),
        (_threads, "_LEAST_PART", 8),
        (kinds, "_SLAB", 16),
        (kinds, "_PAIRS_FOR_SLABS", 0),
    ):
        monkeypatch.setattr(module, name, value)
    alone = objective(1)
    assert used == {threading.get_ident()}
    assert objective(2) == pytest.approx(alone, rel=0.002)
    assert len(used) > 1
