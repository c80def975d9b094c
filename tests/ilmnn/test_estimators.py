"""The learners as scikit-learn estimators."""

import doctest
import pickle
import subprocess
import sys
import warnings
from importlib import import_module

import numpy as np
import pytest
import sklearn
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import ilmnn
from ilmnn import (
    ILMNN,
    LMNN,
    Chi2LMNN,
    LMNNClassifier,
    LocalLMNN,
    MaskedLMNN,
    Scaling,
    choose_weights,
)
from tests.ilmnn import brute


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        LMNN(),
        pytest.param(ILMNN(tol=0.05), marks=pytest.mark.slow),
        *(
            pytest.param(estimator, marks=pytest.mark.slow)
            for estimator in (
                Chi2LMNN(tol=0.05),
                LMNNClassifier(LMNN(tol=0.05)),
                LMNN(regularizer="diagonal", tol=0.05),
                LMNN(n_components=1, init="pca", warm_start=True, tol=0.05),
                LMNN(regularizer="logdet", regularizer_weight="auto", tol=0.2),
                LocalLMNN(tol=0.05),
                MaskedLMNN(tol=0.05),
            )
        ),
    ],
    ids=repr,
)
def test_estimator_checks(estimator):
    check_estimator(estimator)


def test_grid_search_over_a_pipeline(iris):
    pipeline = make_pipeline(ILMNN(n_neighbors=1), KNeighborsClassifier(1))
    grid = {"ilmnn__invariance": [Scaling(1.01), Scaling("per_class")]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(iris[0][::3], iris[1][::3])
    assert search.score(*iris) > 0.9


def test_cross_validation_splits_ready_made_trajectories(iris):
    X, y = iris[0][::3], iris[1][::3]
    paths = {"trajectories": Scaling(1.02).trajectories(X)}
    given = cross_val_score(LMNNClassifier(ILMNN()), X, y, cv=2, params=paths, error_score="raise")
    traced = cross_val_score(LMNNClassifier(ILMNN(Scaling(1.02))), X, y, cv=2)
    assert given.tolist() == traced.tolist()


def test_weights_are_chosen_by_cross_validation(iris):
    # A strong pull towards the Euclidean metric cannot silence the noisy feature.
    X, y = iris[0][::3], iris[1][::3]
    X = np.column_stack([X, np.random.default_rng(0).normal(0, 30, len(X))])
    search = choose_weights(LMNN(regularizer="logdet"), [1e4, 1.0], cv=2).fit(X, y)
    chosen = search.best_estimator_.learner_
    assert len(search.cv_results_["params"]) == 4
    assert chosen.regularizer_weight <= chosen.hinge_weight
    assert search.best_score_ > min(search.cv_results_["mean_test_score"]) + 0.1


@pytest.mark.parametrize("learner", [LMNN(1), Chi2LMNN(1, regularizer="logdet")], ids=repr)
def test_the_classifier_names_the_nearest_point_under_the_learned_distance(blobs, learner):
    X, y = blobs(45, 5)
    X, names = np.abs(X), np.array(["b", "a", "c"])[y]
    classifier = LMNNClassifier(learner).fit(X[:30], names[:30])
    nearest = brute.squared_distances(classifier.learner_, X)[30:, :30].argmin(axis=1)
    assert classifier.predict(X[30:]).tolist() == names[nearest].tolist()


@pytest.mark.parametrize("regularizer", [None, "diagonal", "logdet"])
def test_the_map_the_matrix_and_the_history_agree(iris, regularizer):
    X, y = iris
    model = pickle.loads(pickle.dumps(LMNN(regularizer=regularizer).fit(X, y)))
    mapped = model.transform(X)
    np.testing.assert_allclose(mapped, X @ model.components_.T, atol=1e-12)
    by_matrix = cdist(X[:9], X[9:], "mahalanobis", VI=model.metric_)
    np.testing.assert_allclose(cdist(mapped[:9], mapped[9:]), by_matrix, atol=1e-6)
    assert model.objective_history_[-1] == model.objective_ < model.objective_history_[0]
    assert len(model.get_feature_names_out()) == mapped.shape[1]


@pytest.mark.parametrize("regularizer", [None, "l2", "diagonal", "diagonal_dominant"])
def test_unused_dimensions_are_dropped(regularizer):
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 6))
    X[:, 2] = 3 * y + 0.01 * X[:, 2]
    components = LMNN(regularizer=regularizer).fit(X, y).components_
    assert components.shape == (1, 6)
    assert np.abs(components).argmax() == 2


def test_a_group_shares_one_weight(iris):
    model = LMNN(regularizer="diagonal", groups=["sepal", "sepal", "petal", "petal"]).fit(*iris)
    petal, sepal = model.group_weights_
    assert model.weights_.tolist() == [sepal, sepal, petal, petal]
    assert petal > sepal
    assert not hasattr(model.set_params(regularizer=None, groups=None).fit(*iris), "weights_")


def test_stopping_early_warns(iris):
    with pytest.warns(ConvergenceWarning, match="3 iterations"):
        assert not LMNN(max_iter=3).fit(*iris).converged_


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", ["wide scaling", "large offset", "wine"])
def test_a_default_ilmnn_keeps_every_direction_where_the_papers_does_not(iris, case):
    invariance, (X, y) = {
        "wide scaling": lambda: (Scaling(2), iris),
        "large offset": lambda: (None, (iris[0] + 100, iris[1])),
        "wine": lambda: (Scaling("per_class"), load_wine(return_X_y=True)),
    }[case]()
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [75])
    model = ILMNN(invariance, tol=0.01).fit(X[train], y[train])
    assert np.linalg.matrix_rank(model.components_) == X.shape[1]
    assert model.regularizer_ == "logdet"
    learned, plain = (
        KNeighborsClassifier(3).fit(Z[train], y[train]).score(Z[test], y[test])
        for Z in (model.transform(X), X)
    )
    assert learned > plain - 0.03
    with warnings.catch_warnings(action="ignore"):
        model.set_params(regularizer=None, max_iter=200).fit(X[train], y[train])
    assert model.collapsed_ or len(model.components_) == 1


@pytest.mark.parametrize(("classes", "rows"), [(3, None), (2, None), (3, 1)])
def test_a_default_ilmnn_is_the_papers_where_that_does_not_collapse(classes, rows):
    X, y = load_wine(return_X_y=True)  # its features' units are far apart
    X, y = X[y < classes], y[y < classes]
    default, papers = (
        ILMNN(n_components=rows, tol=0.01, **stated).fit(X[::3], y[::3])
        for stated in ({}, {"regularizer": None})
    )
    assert default.regularizer_ is None
    np.testing.assert_array_equal(default.components_, papers.components_)


def test_a_default_ilmnn_overcomes_unlike_units():
    X, y = load_wine(return_X_y=True)
    learned, plain = (
        model.fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        for model in (LMNNClassifier(ILMNN(tol=0.01)), KNeighborsClassifier(3))
    )
    assert learned > plain + 0.15


def test_a_warm_start_keeps_the_regularizer_that_a_default_ilmnn_chose(iris):
    X, y = iris[0][::6], iris[1][::6]
    model = ILMNN(Scaling(2), warm_start=True).fit(X, y).fit(X, y)
    assert (model.regularizer_, model.n_iter_) == ("logdet", 0)


@pytest.mark.parametrize("learner", [LMNN(), ILMNN(Scaling(1.01)), Chi2LMNN()], ids=repr)
def test_points_of_weight_zero_do_not_vote(iris, learner):
    X, y = iris[0][::4], iris[1][::4]
    decoys = np.repeat(X, 3, axis=0) + 0.001, np.repeat((y + 1) % 4, 3)
    both = np.vstack([X, decoys[0]]), np.r_[y, decoys[1]]
    weighted = LMNNClassifier(learner).fit(*both, sample_weight=np.arange(4 * len(y)) < len(y))
    expected = LMNNClassifier(learner).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(weighted.predict_proba(X), np.c_[expected, np.zeros(len(y))])


def test_a_point_votes_with_its_weight():
    X, y, weights = [[0], [1], [2], [9], [10]], list("aabbb"), [1, 1, 6, 1, 1]
    classifier = LMNNClassifier(LMNN(regularizer="logdet")).fit(X, y, weights)
    np.testing.assert_allclose(classifier.predict_proba([[1]]), [[0.25, 0.75]])
    assert classifier.predict([[1]]).tolist() == ["b"]


@pytest.mark.parametrize("routing", [False, True])
def test_weights_and_trajectories_reach_the_learner_through_a_search(iris, routing):
    X, y = iris[0][::4], iris[1][::4]
    weights = np.random.default_rng(0).integers(3, size=len(y))
    given = {"sample_weight": weights, "trajectories": Scaling(1.2).trajectories(X)}
    with sklearn.config_context(enable_metadata_routing=routing):
        search = choose_weights(ILMNN(), [1.0], cv=2).fit(X, y, **given)
    found, expected = search.best_estimator_.learner_, ILMNN().fit(X, y, **given)
    np.testing.assert_array_equal(found.components_, expected.components_)


def test_without_a_regularizer_an_invariance_that_merges_the_classes_warns(iris):
    with pytest.warns(UserWarning, match="M = 0"):
        model = ILMNN(Scaling(5), regularizer=None).fit(iris[0][::8], iris[1][::8])
    assert model.collapsed_
    assert np.isfinite(model.transform(iris[0])).all()


def test_a_diagonal_metric_narrows_the_invariance_until_there_is_something_to_learn(iris):
    X, y = iris[0][::13], iris[1][::13]
    model = ILMNN(Scaling(2), regularizer="diagonal", narrow=False)
    # The SDP shows that M = 0 is the problem's own optimum, and no failure of the fast solver.
    with pytest.warns(UserWarning, match="no metric better than M = 0"):
        assert model.set_params(solver="sdp").fit(X, y).collapsed_
    with pytest.warns(UserWarning, match="narrowed its invariance to 0.5"):
        model.set_params(solver="fast", narrow="auto").fit(X, y)
    assert (model.collapsed_, model.box_share_) == (False, 0.5)


def test_progress_is_shown_on_request_only(iris, capsys):
    LMNN().fit(*iris)
    assert not capsys.readouterr().out
    LMNN(verbose=True).fit(*iris)
    assert "[LMNN] iteration 4: objective" in capsys.readouterr().out


@pytest.mark.parametrize(
    "module", ["_lmnn", "_ilmnn", "_chi2_lmnn", "_classifier", "_degradation", "_local", "_masked"]
)
def test_docstring_examples(module):
    result = doctest.testmod(import_module(f"ilmnn.{module}"))
    assert result.attempted
    assert not result.failed


def test_what_pickled_estimators_name_stays_in_its_module():
    homes = {
        "_lmnn": "LMNN",
        "_ilmnn": "ILMNN",
        "_chi2_lmnn": "Chi2LMNN",
        "_classifier": "LMNNClassifier _chi2",
        "_local": "LocalLMNN",
        "_masked": "MaskedLMNN",
        "_degradation": "DegradationMatcher Comparison",
        "_problem": "Penalty Solution",
        "_invariances": "Affine Rotation Scaling Transformation",
        "_image_warp": "ImageWarp",
        "_image_degradation": "ImageDegradation",
        "_trajectories": "Trajectories",
    }
    for module, names in homes.items():
        assert set(names.split()) <= set(vars(import_module(f"ilmnn.{module}")))


def test_every_public_name_exists():
    assert all(getattr(ilmnn, name).__doc__ for name in ilmnn.__all__)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, ilmnn; sys.exit(bool({'numba', 'cvxpy', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
