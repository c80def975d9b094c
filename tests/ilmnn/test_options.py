"""Rank, starts, weights, pairs and the self-chosen pull."""

import threading
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_info, threadpool_limits

from ilmnn import ILMNN, LMNN, Chi2LMNN, Scaling, _base, _held_out
from tests.ilmnn import brute

SELF_TUNED = LMNN(regularizer="logdet", regularizer_weight="auto")


def people(count, noise, seed=0):
    """Four photos each. ``noise`` is their spread along each feature."""
    rng = np.random.default_rng(seed)
    y = np.arange(4 * count) // 4
    return rng.normal(size=(count, len(noise)))[y] + noise * rng.normal(
        size=(len(y), len(noise))
    ), y


@pytest.mark.parametrize("regularizer", [None, "l2", "diagonal"])
@pytest.mark.parametrize("init", ["auto", "identity", "pca", "lda", "random"])
def test_as_many_components_as_the_optimum_has_lose_nothing(blobs, regularizer, init):
    X, y = blobs(90, 10)
    full = LMNN(regularizer=regularizer).fit(X, y)
    rank = len(full.components_)
    # Which features a diagonal start keeps is a guess, unless the solver makes it.
    rank = 10 if regularizer == "diagonal" and init != "auto" else rank
    model = LMNN(regularizer=regularizer, n_components=rank, init=init).fit(X, y)
    assert model.transform(X).shape == (90, rank)
    assert brute.objective(model, X, y) == pytest.approx(full.objective_, rel=0.005)


@pytest.mark.parametrize("regularizer", [None, "diagonal", "diagonal_dominant"])
def test_fewer_components_are_learned_and_not_only_cut(blobs, regularizer):
    X, y = blobs(90, 10)
    full = LMNN(regularizer=regularizer).fit(X, y)
    model = LMNN(regularizer=regularizer, n_components=2).fit(X, y)
    assert model.get_feature_names_out().tolist() == ["lmnn0", "lmnn1"]
    assert brute.objective(model, X, y) == pytest.approx(model.objective_, rel=1e-4)
    least = full.objective_
    strongest = np.argsort(-full.transform(X).var(axis=0))[:2]
    full._factor = full.components_[strongest]
    assert least < model.objective_ < 0.99 * brute.objective(full, X, y)


@pytest.mark.parametrize("regularizer", [None, "diagonal"])
def test_spare_components_are_zero(iris, regularizer):
    X = np.column_stack([iris[0], np.ones(150)])
    model = LMNN(regularizer=regularizer, n_components=5).fit(X, iris[1])
    assert model.components_.shape == (5, 5)
    assert not model.components_[-1].any()
    np.testing.assert_allclose(model.transform(X), X @ model.components_.T)


def test_logdet_keeps_the_principal_axes_of_the_mapped_data(iris):
    full, cut = (LMNN(regularizer="logdet", n_components=r).fit_transform(*iris) for r in (None, 2))
    np.testing.assert_allclose(cut.var(axis=0), np.linalg.eigvalsh(np.cov(full.T, ddof=0))[:1:-1])


@pytest.mark.parametrize("regularizer", [None, "diagonal", "logdet"])
def test_a_warm_start_reaches_the_new_optimum_in_fewer_steps(blobs, regularizer):
    X, y = blobs(150, 12)
    warm = LMNN(regularizer=regularizer, warm_start=True).fit(X, y).set_params(hinge_weight=1.2)
    cold = clone(warm).fit(X, y)
    assert warm.fit(X, y).objective_ == pytest.approx(cold.objective_, rel=0.002)
    assert warm.n_iter_ < 0.7 * cold.n_iter_
    before = warm.components_
    np.testing.assert_array_equal(warm.fit(X, y).components_, before)
    assert warm.n_iter_ == 0
    with pytest.raises(ValueError, match="last fit's 12 features"):
        warm.fit(X[:, :5], y)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_start_of_low_rank_in_any_units_can_grow(iris, scale):
    model = LMNN(init=scale * np.eye(1, 4)).fit(*iris)
    assert model.objective_ == pytest.approx(LMNN().fit(*iris).objective_, rel=0.002)


@pytest.mark.parametrize("solver", ["fast", "sdp"])
def test_a_triplet_counts_as_the_product_of_its_weights(iris, solver):
    X, y = iris[0][::5], iris[1][::5]
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    model = LMNN(2, solver=solver).fit(X, y, weights)
    w, D = weights / weights.mean(), brute.squared_distances(model, X)
    total = sum(
        w[i] * w[j] * (D[i, j] + (w * np.maximum(0, 1 + D[i, j] - D[i]))[y != y[i]].sum())
        for (i, _), j in np.ndenumerate(model.target_neighbors_)
    )
    assert total == pytest.approx(model.objective_, rel=2e-3)
    assert total == pytest.approx(LMNN(2).fit(X, y, 1e3 * weights).objective_, rel=2e-3)


@pytest.mark.parametrize("learner", [LMNN(), ILMNN(Scaling(1.01)), Chi2LMNN()], ids=repr)
def test_weight_zero_removes_a_row_and_equal_weights_change_nothing(iris, learner):
    X, y = iris[0][::4], iris[1][::4]
    kept = np.arange(len(y)) % 5 > 0
    weighted = clone(learner).fit(X, y, sample_weight=7.0 * kept)
    fewer = clone(learner).fit(X[kept], y[kept])
    np.testing.assert_array_equal(weighted.transform(X), fewer.transform(X))
    assert (weighted.target_neighbors_[~kept] == -1).all()
    assert (weighted.target_neighbors_[kept] == np.flatnonzero(kept)[fewer.target_neighbors_]).all()


def test_copies_of_a_row_are_not_its_targets(iris):
    X, y = iris[0][::4], iris[1][::4]
    copied = LMNN().fit(np.repeat(X, 4, axis=0), np.repeat(y, 4))
    assert copied.objective_ == pytest.approx(LMNN().fit(X, y).objective_, rel=0.02)


@pytest.mark.parametrize("marks", [(False, True), (0, 1), (-1, 1)])
def test_pairs_reach_the_optimum_of_their_programme(iris, marks):
    X, y = iris
    rows = np.random.default_rng(0).integers(150, size=(60, 2))
    same, gaps = y[rows[:, 0]] == y[rows[:, 1]], X[rows[:, 0]] - X[rows[:, 1]]
    M = cp.Variable((4, 4), PSD=True)
    near, far = (cp.sum(cp.multiply(g @ M, g), axis=1) for g in (gaps[same], gaps[~same]))
    optimum = cp.Problem(cp.Minimize(cp.sum(near) + cp.sum(cp.pos(1 + near[:, None] - far[None]))))
    model = LMNN().fit_pairs(X[rows], np.where(same, marks[1], marks[0]))
    D = model.pair_distance(X[rows]) ** 2
    true = D[same].sum() + np.maximum(0, 1 + D[same, None] - D[~same]).sum()
    assert true == pytest.approx(model.objective_, rel=1e-4)
    assert true == pytest.approx(optimum.solve(), rel=0.005)
    np.testing.assert_allclose(D, np.sum(gaps @ model.get_mahalanobis_matrix() * gaps, axis=1))


@pytest.mark.parametrize(
    ("pairs", "same", "cause"),
    [
        ([[0, 1], [1, 2]], [1, 0], r"pass X\[rows\]"),
        (np.arange(12).reshape(3, 2, 2), [1, 1, 1], "the others as different"),
        (np.arange(12).reshape(3, 2, 2), [1, 2, 1], "the others as different"),
        (np.arange(12).reshape(3, 2, 2), [1, 0], "inconsistent numbers"),
        (np.ones((3, 2, 2)), [1, 0, 1], "identical"),
    ],
)
def test_bad_pairs(pairs, same, cause):
    with pytest.raises(ValueError, match=cause):
        LMNN().fit_pairs(pairs, same)


def test_features_that_are_already_right_are_left_alone():
    X, y = people(40, np.full(20, 0.8))
    with pytest.warns(UserWarning, match="nothing worth learning"):
        model = clone(SELF_TUNED).fit(X, y)
    assert model.regularizer_weight_ == np.inf
    np.testing.assert_allclose(np.ptp(pdist(model.transform(X)) / pdist(X)), 0, atol=1e-12)
    model.set_params(regularizer_weight=1)
    assert brute.objective(model, X, y) == pytest.approx(model.objective_, rel=1e-4)


@pytest.mark.parametrize("classes", [40, 6], ids=["held-out classes", "held-out points"])
def test_noisy_features_are_learned_away(classes):
    X, y = people(classes, np.repeat([0.1, 4], 4))
    model = clone(SELF_TUNED).fit(X, y)
    assert model.path_[model.regularizer_weight_] > model.path_[np.inf] + 0.2
    fixed = LMNN(regularizer="logdet", regularizer_weight=model.regularizer_weight_).fit(X, y)
    np.testing.assert_array_equal(model.components_, fixed.components_)


def test_held_out_classes_are_unseen_and_scored_by_average_precision():
    X, y = people(12, np.ones(3))
    folds = list(_held_out.folds(y, 0))
    assert sorted(np.concatenate([fold.queries for fold in folds])) == list(range(48))
    for fold in folds:
        assert not np.isin(y[fold.train], y[fold.gallery]).any()
        D = np.linalg.norm(X[fold.queries, None] - X[fold.gallery], axis=2)
        expected = [
            average_precision_score(y[fold.gallery][row > 0] == y[query], -row[row > 0])
            for query, row in zip(fold.queries, D, strict=True)
        ]
        assert _held_out.average_precisions(D, fold, y).mean() == pytest.approx(np.mean(expected))


def test_a_terminal_gets_a_bar(iris, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    model = LMNN(verbose=True).fit(*iris)
    shown = capsys.readouterr().out
    assert "━" in shown
    assert f"iteration {model.n_iter_}:" in shown


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@pytest.fixture
def two_blas_threads():
    """Set from threads that then end, since threadpoolctl lets one live thread own the limit."""

    def apart(call):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(call).result()

    limits = apart(lambda: threadpool_limits(2, "blas"))
    if 2 not in blas_threads():
        pytest.skip("this BLAS has no process-wide thread count")
    yield
    apart(limits.restore_original_limits)


def test_fits_that_overlap_give_blas_its_threads_back(iris, monkeypatch, two_blas_threads):
    began, may_end = ([threading.Event() for _ in range(2)] for _ in range(2))
    solve = _base.solve_fast

    def held(problem, penalty, start, hinge_weight, *others):
        which = int(hinge_weight) - 1
        began[which].set()
        may_end[which].wait(30)
        return solve(problem, penalty, start, hinge_weight, *others)

    monkeypatch.setattr(_base, "solve_fast", held)
    before, fits = blas_threads(), []
    with ThreadPoolExecutor(2) as pool:
        for which in range(2):
            fits.append(pool.submit(LMNN(hinge_weight=which + 1).fit, *iris))
            began[which].wait(30)
        during = blas_threads()
        for which in range(2):
            may_end[which].set()
            fits[which].result()
    assert during != before
    assert blas_threads() == before
