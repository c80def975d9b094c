import numpy as np
import pytest
from numba import njit

from bench.metrics.fixed.base import FixedDistance
from bench.metrics.fixed.kernels.pair_values import reduce_all
from bench.metrics.fixed.reduction import Reduction
from bench.ranking.exact import tiles
from bench.ranking.exact.packing import slabs

fill_tile = njit(tiles.fill_tile)

ROWS = {
    "uniform": lambda rng, d: rng.random((96, d)),
    # Equal terms round the same way every time, so their errors add up instead of cancelling.
    "flat": lambda rng, d: np.repeat(rng.random((96, 1)), d, axis=1),
    "one large feature": lambda rng, d: rng.random((96, 1)) * np.r_[1, np.full(d - 1, 2e-4)],
    "any size": lambda rng, d: 10.0 ** rng.uniform(-50, 0, (96, 1)) * rng.random((96, d)),
    "sparse": lambda rng, d: rng.random((96, d)) * (rng.random((96, d)) < 0.02),
}


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("reduction", Reduction)
def test_no_estimate_is_off_by_more_than_its_bound(reduction, rows):
    rng, distance = np.random.default_rng(0), FixedDistance()
    distance.reduction = reduction
    for d in (1, 5, 64, 129, 3000):
        X = ROWS[rows](rng, d)
        queries, gallery = X[:32], X[32:]
        (slab,) = slabs(distance, queries, gallery, X.max(), len(gallery))
        fill_tile(slab, 0)
        exact = slab.gain * reduce_all(int(reduction), queries, gallery)
        errors = np.abs(slab.tile[:, :64] + slab.terms[:, None] - exact).max(axis=1)
        assert np.all(errors <= slab.errors)
        if rows == "uniform":
            assert slab.errors.max() < 1e-4 * exact.max()
