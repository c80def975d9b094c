import importlib
import sys

import numpy as np
import pytest
from numba import njit

from bench.metrics.fixed.base import Reduction
from bench.metrics.fixed.kernels import compiling, tiles
from bench.metrics.fixed.kernels.estimates import Estimator, aligned_zeros
from bench.metrics.fixed.kernels.exact import reduce_all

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
    rng = np.random.default_rng(0)
    for d in (1, 5, 64, 129, 3000):
        X = ROWS[rows](rng, d)
        queries, gallery = X[:32], X[32:]
        estimator = Estimator(reduction, queries, X.max(), len(gallery))
        packed = estimator.pack(gallery)
        tile = aligned_zeros(32, 64)
        fill_tile(int(reduction), estimator.panels, packed.panels, packed.terms, tile)
        exact = estimator.gain * reduce_all(int(reduction), queries, gallery)
        errors = np.abs(tile + estimator.terms[:, None] - exact).max(axis=1)
        assert np.all(errors <= packed.errors)
        if rows == "uniform":
            assert packed.errors.max() < 1e-4 * exact.max()


def test_a_kept_kernel_follows_a_change_in_another_file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    head = f"from {compiling.__name__} import inner, kernel\n"
    caller = "from callee import value\n@kernel\ndef read():\n    return value()"
    (tmp_path / "caller.py").write_text(head + caller)
    for number in (1, 22):
        (tmp_path / "callee.py").write_text(f"{head}@inner\ndef value():\n    return {number}")
        compiling._sources.cache_clear()
        assert importlib.import_module("caller").read() == number
        del sys.modules["caller"], sys.modules["callee"]
