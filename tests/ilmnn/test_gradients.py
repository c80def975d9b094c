import numpy as np
import pytest

from ilmnn import Rotation, Scaling
from ilmnn._geometry import kinds
from ilmnn._problem import Penalty, pose, training_set
from ilmnn._solver.fast import Objective, Stage
from ilmnn._solver.forms import Diagonal, Full

PENALTIES = {
    "plain": Penalty(),
    "l2": Penalty(trace=2),
    "diagonal_dominant": Penalty(trace=2, off_diagonal=3),
    "logdet": Penalty(trace=2, log_det=2),
    "diagonal": Penalty(trace=2, groups=np.arange(4)),
    "groups": Penalty(trace=2, groups=np.array([0, 1, 0, 1])),
    "diagonal_logdet": Penalty(trace=2, log_det=2, groups=np.array([0, 1, 0, 2])),
}


def assert_gradient_matches(problem, penalty):
    rng = np.random.default_rng(0)
    full = penalty.groups is None
    form = Full(problem, penalty) if full else Diagonal(problem, penalty, penalty.groups)
    # Under LogDet the variables are a triangular matrix.
    free = np.tri(4) if full and penalty.log_det else 1
    x = form.start + 0.1 * rng.normal(size=form.start.shape) * free
    objective = Objective(problem, form, 0.7, Stage())
    objective.screen(x)
    objective.update_multipliers(x)
    assert objective.multipliers.any()
    gradient = objective(x).gradient
    for _ in range(3):
        step = 1e-5 * rng.normal(size=x.shape) * free
        difference = objective(x + step).value - objective(x - step).value
        assert difference / 2 == pytest.approx(np.vdot(gradient, step), rel=2e-3)


@pytest.mark.parametrize("penalty", PENALTIES.values(), ids=PENALTIES)
@pytest.mark.parametrize(
    "invariance", [None, Scaling(1.05), Rotation(10)], ids=["points", "degree 1", "degree 2"]
)
def test_gradients_match_finite_differences(iris, invariance, penalty):
    X, y = iris[0][::5], iris[1][::5]
    paths = invariance and invariance.trajectories(X)
    assert_gradient_matches(pose(training_set(X, y, None, paths), 2, kinds.Points()), penalty)


def test_slabs_of_dimensions_give_the_same_gradient(blobs, monkeypatch):
    X, y = blobs(12, 40)
    problem = pose(training_set(X, y, None, Rotation(10).trajectories(X)), 1, kinds.Points())
    form = Diagonal(problem, Penalty(trace=1), np.arange(40))
    whole = Objective(problem, form, 1, Stage())(form.start).gradient
    monkeypatch.setattr(kinds, "_SLAB", 16)
    monkeypatch.setattr(kinds, "_PAIRS_FOR_SLABS", 0)
    np.testing.assert_array_equal(Objective(problem, form, 1, Stage())(form.start).gradient, whole)


@pytest.mark.parametrize("name", ["diagonal", "groups", "diagonal_logdet"])
def test_chi2_gradients_match_finite_differences(iris, name):
    training = training_set(iris[0][::5], iris[1][::5])
    assert_gradient_matches(pose(training, 2, kinds.ChiSquared()), PENALTIES[name])
