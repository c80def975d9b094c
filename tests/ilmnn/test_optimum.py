"""The fast solver against the SDP, and both against the objective's definition."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.base import clone
from sklearn.datasets import load_wine

from ilmnn import (
    ILMNN,
    LMNN,
    Chi2LMNN,
    Rotation,
    Scaling,
    Transformation,
)
from ilmnn._geometry import pairs
from ilmnn._solver import fast
from tests.ilmnn import brute, printed_sdp

PaperILMNN = partial(ILMNN, regularizer=None)
VARIANTS = {
    "plain": {},
    "l2": {"regularizer": "l2"},
    "diagonal": {"regularizer": "diagonal"},
    "groups": {"regularizer": "diagonal", "groups": ["long", "wide", "long", "wide"]},
    "diagonal_dominant": {"regularizer": "diagonal_dominant", "off_diagonal_weight": 0.5},
    "logdet": {"regularizer": "logdet", "regularizer_weight": 0.5},
}
every_variant = pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)


def both_solvers(model, X, y):
    return [clone(model).set_params(solver=solver).fit(X, y) for solver in ("fast", "sdp")]


def assert_same_optimum(model, X, y, paths=None):
    fast, sdp = both_solvers(model, X, y)
    for fitted, precision in ((fast, 2e-4), (sdp, 2e-3)):
        mapped = None if paths is None else paths.project(fitted.components_)
        closest = None if paths is None else brute.closest_on_segments(mapped, mapped)
        true = brute.objective(fitted, X, y, closest)
        assert true == pytest.approx(fitted.objective_, rel=precision)
        assert true == pytest.approx(sdp.objective_, rel=0.005)


@every_variant
def test_lmnn_reaches_the_sdp_optimum(iris, variant):
    X, y = iris
    assert_same_optimum(LMNN(2, hinge_weight=0.7, **variant), X[::4], y[::4])


@every_variant
def test_ilmnn_of_degree_1_reaches_the_sdp_optimum(iris, variant):
    X, y = iris[0][::13], iris[1][::13]
    model = PaperILMNN(Scaling(1.05), 2, hinge_weight=0.7, **variant)
    assert_same_optimum(model, X, y, model.invariance.trajectories(X))


@pytest.mark.parametrize("regularizer", ["diagonal", "logdet"])
def test_chi2_lmnn_reaches_the_sdp_optimum(iris, regularizer):
    X = iris[0][::4] * (np.arange(38 * 4).reshape(38, 4) % 11 > 0)
    assert_same_optimum(Chi2LMNN(regularizer=regularizer), X, iris[1][::4])


def test_both_solvers_cope_with_features_in_unlike_units():
    X, y = load_wine(return_X_y=True)
    assert_same_optimum(LMNN(2), X[::5, 7:], y[::5])


@every_variant
def test_degree_2_stays_under_the_sdp_bound_and_misses_no_violation(iris, variant):
    X, y = iris[0][::17], iris[1][::17]
    model = PaperILMNN(Rotation(10), 1, **variant)
    fast, sdp = both_solvers(model, X, y)
    mapped = model.invariance.trajectories(X).project(fast.components_)
    true = brute.objective(fast, X, y, brute.sampled(mapped, mapped, 101))
    assert true == pytest.approx(fast.objective_, rel=1e-3)
    assert true <= sdp.objective_ * (1 + fast.tol)


def test_bent_trajectories_with_several_minima_converge_and_miss_no_violation(blobs):
    X, y = blobs(18, 12)
    mixes = np.random.default_rng(0).normal(size=(5, 12, 12)) / 20

    def bend(X, theta):
        a, b = theta
        return X + X @ np.tensordot([a, b, a * a, a * b, b * b], mixes, 1)

    model = PaperILMNN(Transformation(bend, 2), 2, regularizer="logdet").fit(X, y)
    mapped = model.invariance.trajectories(X).project(model.components_)
    true = brute.objective(model, X, y, brute.sampled(mapped, mapped, 17))
    assert model.converged_
    assert 0.99 * model.objective_ < true < 1.0005 * model.objective_


def test_ilmnn_agrees_with_the_programme_written_triplet_by_triplet(iris):
    X, y = iris[0][::19], iris[1][::19]
    model = PaperILMNN(Scaling(1.05), 1).fit(X, y)
    programme = printed_sdp.programme(X, y, 1.05, model.target_neighbors_[:, 0], model.rho_[:, 0])
    assert model.objective_ == pytest.approx(programme.solve(solver="SCS"), rel=0.005)


def test_diagonal_lmnn_solves_its_linear_programme(blobs):
    X, y = blobs(24, 10)
    model = LMNN(1, regularizer="diagonal", regularizer_weight=0).fit(X, y)
    near = np.square(X - X[model.target_neighbors_[:, 0]])
    i, impostor = np.nonzero(y[:, None] != y)
    rows = np.hstack([near[i] - np.square(X[i] - X[impostor]), -np.eye(len(i))])
    optimum = linprog(np.r_[near.sum(axis=0), np.ones(len(i))], rows, -np.ones(len(i)))
    assert model.objective_ == pytest.approx(optimum.fun, rel=0.002)


def test_known_optima_on_iris(iris):
    X, y = iris[0][::6], iris[1][::6]
    assert LMNN(1).fit(X, y).objective_ == pytest.approx(10.86, rel=0.002)
    assert PaperILMNN(Scaling(1.05), 1).fit(X, y).objective_ == pytest.approx(55.72, rel=0.002)


@every_variant
@pytest.mark.parametrize("invariance", [Scaling(1.0), Rotation(0)], ids=["scaling", "rotation"])
def test_a_box_of_zero_width_gives_lmnn(iris, invariance, variant):
    X, y = iris[0][::5], iris[1][::5]
    invariant, plain = PaperILMNN(invariance, **variant).fit(X, y), LMNN(**variant).fit(X, y)
    np.testing.assert_allclose(invariant.metric_, plain.metric_, rtol=1e-9)


def test_a_vanishing_box_tends_to_lmnn(iris):
    X, y = iris[0][::5], iris[1][::5]
    narrow = PaperILMNN(Scaling(1 + 1e-6)).fit(X, y)
    assert narrow.objective_ == pytest.approx(LMNN().fit(X, y).objective_, rel=0.002)


@pytest.mark.parametrize("exponent", [0, 1, 2])
def test_rho_is_the_farthest_distance_over_the_plain_one(iris, exponent):
    X, y = iris[0][::13], iris[1][::13]
    model = PaperILMNN(Scaling(1.05), 1, rho_exponent=exponent).fit(X, y)
    paths, targets = model.invariance.trajectories(X), model.target_neighbors_[:, 0]
    farthest = np.diagonal(brute.sampled(paths, paths[targets], 2, np.max))
    ratio = np.sqrt(farthest) / np.linalg.norm(X - X[targets], axis=1)
    np.testing.assert_allclose(model.rho_[:, 0], ratio**exponent, rtol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_no_impostor_is_missed_when_targets_reorder(blobs, seed):
    X, y = blobs(90, 12, seed)
    X[:, :4] *= 30
    model = LMNN(4).fit(X, y)
    learned = np.take_along_axis(brute.squared_distances(model, X), model.target_neighbors_, 1)
    assert (np.diff(learned) < 0).any()
    assert brute.objective(model, X, y) == pytest.approx(model.objective_, rel=1e-4)


@pytest.mark.parametrize("working_set_bytes", [2**27, 500], ids=["kept", "streamed"])
@pytest.mark.parametrize("model", [LMNN(), PaperILMNN(Scaling(1.02))], ids=["lmnn", "ilmnn"])
def test_blocks_and_a_full_working_set_change_nothing(iris, monkeypatch, model, working_set_bytes):
    X, y = iris[0][::6], iris[1][::6]
    whole = clone(model).fit(X, y)
    monkeypatch.setattr(pairs, "_TILE_ROWS", 7)
    monkeypatch.setattr(pairs, "_TILE_COLUMNS", 11)
    monkeypatch.setattr(pairs, "_BATCH_PAIRS", 30)
    monkeypatch.setattr(fast, "_MOST_BYTES", working_set_bytes)
    assert clone(model).fit(X, y).objective_ == pytest.approx(whole.objective_, rel=0.005)


@pytest.mark.parametrize("rank", [2, 8, 128], ids=["too low", "enough", "not tried"])
@pytest.mark.parametrize(
    "model", [LMNN(), PaperILMNN(Rotation(3), 1, tol=0.003)], ids=["lmnn", "ilmnn"]
)
def test_the_way_through_a_large_problem_ends_at_the_same_optimum(blobs, monkeypatch, model, rank):
    X, y = blobs(90, 14)
    small = clone(model).fit(X, y)
    monkeypatch.setattr(fast, "_LARGE_POINTS", 0)
    monkeypatch.setattr(fast, "_TRIAL_RANK", rank)
    large = clone(model).fit(X, y)
    assert large.converged_
    assert large.objective_ == pytest.approx(small.objective_, rel=model.tol)


def test_diagonal_dominance_over_many_features_converges_within_the_suites_steps(blobs):
    X, y = blobs(24, 150)
    assert LMNN(1, regularizer="diagonal_dominant", tol=0.01, max_iter=300).fit(X, y).converged_


def test_the_warm_up_on_many_trajectories_ends_at_the_true_objective(blobs):
    X, y = blobs(160, 2)
    model = PaperILMNN(Rotation(3), 1, regularizer="logdet", tol=0.01).fit(X, y)
    mapped = model.invariance.trajectories(X).project(model.components_)
    points = np.stack([mapped.at([theta]) for theta in np.linspace(-1, 1, 9)])
    closest = np.square(points[:, None, :, None] - points[:, None]).sum(axis=-1).min(axis=(0, 1))
    assert brute.objective(model, X, y, closest) == pytest.approx(model.objective_, rel=2e-3)


@pytest.mark.parametrize(
    ("model", "n", "d", "cause"),
    [
        (LMNN(), 600, 3, "triplets"),
        (LMNN(), 12, 80, "features in a full matrix"),
        (PaperILMNN(), 120, 2, "semidefinite constraints"),
        (PaperILMNN(Rotation(degree=3)), 9, 2, "degrees 1 and 2"),
    ],
)
def test_the_sdp_refuses_what_it_cannot_solve(blobs, model, n, d, cause):
    with pytest.raises(ValueError, match=f"{cause}.*solver='fast'"):
        clone(model).set_params(solver="sdp").fit(*blobs(n, d))


def test_an_sdp_solution_is_positive_semidefinite_and_drops_unused_dimensions(iris):
    model = LMNN(2, solver="sdp").fit(iris[0][::4], iris[1][::4])
    assert model.converged_
    assert np.linalg.eigvalsh(model.metric_).min() > -1e-12
    assert len(model.components_) == np.linalg.matrix_rank(model.metric_, tol=1e-6) < 4
