"""Large margin nearest neighbour metric learning."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from ilmnn._base import check_pairs
from ilmnn._linear import LinearLearner
from ilmnn._problem import check_weights, pairs_problem, training_set


@dataclass(eq=False, repr=False)
class LMNN(LinearLearner):
    """Learns a linear map under which each point's nearest neighbours share its class.

    With ``d_ij = ‖L(x_i - x_j)‖²`` it minimises, over each point i, its target neighbours j and
    the points l of other classes::

        Σ d_ij + hinge_weight * Σ max(0, 1 + d_ij - d_il) + penalty

    Args:
        n_neighbors: Target neighbours per point: the nearest of its class, by Euclidean distance.
            A smaller class has fewer.
        hinge_weight: The weight of the impostors' term.
        regularizer: None; ``"l2"``, tr M; ``"diagonal"``, tr M with M diagonal;
            ``"diagonal_dominant"``, tr M plus the absolute off-diagonal entries; or ``"logdet"``,
            tr M - log det M - d, which pulls towards the Euclidean metric.
        regularizer_weight: The penalty is multiplied by this and by (target pairs / features). It
            is taken with the data scaled to a mean squared target distance of 1. Under
            ``"logdet"``, ``"auto"`` picks it on held-out classes, and keeps the Euclidean metric,
            with a warning, if none does clearly better.
        off_diagonal_weight: Under ``"diagonal_dominant"``, those entries' weight against tr M.
        groups: Under ``"diagonal"``, a group label per feature. A group shares one weight.
        n_components: The number of rows of L. None keeps as many as M uses. Under ``"logdet"``,
            M is learned in full and the mapped data's principal axes are kept.
        init: Where the fast solver starts. ``"auto"`` is the whitened target pairs, at full rank.
            ``"identity"``, ``"pca"``, ``"lda"``, ``"random"`` or an array L start with
            ``n_components`` rows, which is quicker on many features but may end in a local minimum.
        warm_start: Start from the last fit, if there is one.
        solver: ``"fast"``, or ``"sdp"`` for cvxpy and SCS on small problems.
        tol: The fast solver stops when it estimates that the objective is within this share of
            its optimum. SCS gets a hundredth of it as its tolerance.
        max_iter: The limit on the fast solver's steps.
        verbose: Show the progress: a bar on a terminal, else a line for each round.
        random_state: For ``init="random"`` and the held-out classes.

    Attributes:
        objective_: The objective over all triplets, penalty included.
        objective_history_: Its best value after each round of the solver.
        n_iter_: The number of steps taken.
        converged_: False goes with a ``ConvergenceWarning``.
        collapsed_: No metric did better than M = 0. True goes with a warning.
        regularizer_weight_: The weight used; infinite if nothing was worth learning.
        path_: Under ``"auto"``, each weight tried and its mean average precision when held out.
        target_neighbors_: ``(n, k)`` row numbers, padded with -1.
        weights_: The diagonal of M, under ``"diagonal"``.
        group_weights_: With ``groups``, the weight of each, in the order of their sorted labels.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> round(LMNN(n_neighbors=1).fit(X[::6], y[::6]).objective_, 1)
        10.9
    """

    n_neighbors: int = 3

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from ``(n, d)`` points and their ``(n,)`` class labels.

        A pair or a triplet counts as the product of its points' weights, scaled to a mean of 1.
        """
        self._check_settings()
        X, y = validate_data(self, X, y, dtype=np.float64)
        training = training_set(X, y, sample_weight)
        problem = self._pose(training)
        self._record_targets(training, problem)
        return self._keep(problem, *self._learn(problem, training, self.regularizer))

    def fit_pairs(self, pairs: Any, same: Any, sample_weight: Any = None) -> Self:
        """Learn from ``(n, 2, d)`` pairs of points, each marked same (1) or different (0 or -1).

        The same pairs are the targets, and every different pair is an impostor of each.
        """
        self._check_settings()
        if self.regularizer_weight == "auto" or (isinstance(self.init, str) and self.init == "lda"):
            raise ValueError("regularizer_weight='auto' and init='lda' need classes, so use fit.")
        pairs, same = check_pairs(pairs).astype(np.float64), np.asarray(same)
        gaps = validate_data(self, X=pairs[:, 0] - pairs[:, 1], y=same)[0]
        weights = check_weights(sample_weight, len(gaps))
        kept = weights > 0
        if same.ndim > 1 or set(same[kept].tolist()) not in ({0, 1}, {-1, 1}):
            marks = "as the same, by 1 or True, and the others as different, by 0, -1 or False"
            raise ValueError(f"same must mark some pairs {marks}.")
        if not gaps[kept].any():
            raise ValueError("The two points of every pair are identical.")
        problem = pairs_problem(gaps[kept], same[kept] > 0, weights[kept] / weights[kept].mean())
        self.__dict__.pop("target_neighbors_", None)
        return self._keep(problem, *self._learn(problem, None, self.regularizer))
