"""LMNN, ILMNN and LMNN for χ², from the ``ilmnn`` package."""

import warnings
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

import ilmnn
from bench.arrays import Array
from bench.errors import InputError, UndefinedError
from bench.metrics.learned.scatter import person_codes
from bench.metrics.trajectory import Degree, Degrees, Pixels, image_invariance
from bench.protocols.parts import Degradation, Strength
from bench.registry import Estimator, metric
from bench.representations.pca import default_dim, leading_axes, project

Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
PositiveWeight = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Factor = Annotated[float, Field(ge=1, allow_inf_nan=False)]

# A full matrix over more features than this takes many minutes and gigabytes.
_MAX_FULL_FEATURES = 1500
# Each scaled feature is a parameter of the search between every two faces.
_MAX_SCALED_FEATURES = 32
# Under weight="auto", embeddings up to this wide are not reduced, since that alone can do harm.
_MAX_KEPT_FEATURES = 512


class _LargeMargin(Estimator):
    def _learn(self: Any, kind: type, X: Array, person: Array, *more: Any, **settings: Any) -> Any:
        """A learner, fitted with these settings and the arguments that all three have."""
        name, notes, width, runs = self._name, self.notes_, X.shape[1], self.groups
        if runs and width % runs:
            raise UndefinedError(f"{name} cannot cut {width} features into {runs} equal groups")
        groups = np.repeat(np.arange(runs), width // runs) if runs else None
        if not np.ptp(X, axis=0).any():
            raise UndefinedError(f"{name} needs training faces that differ from each other")
        learner = kind(n_neighbors=self.k, hinge_weight=self.hinge, groups=groups, **settings)
        learner.set_params(regularizer=self.regularizer, tol=self.tol, max_iter=self.max_iter)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # they become notes
            learner.fit(X, person, *more)
        if not learner.converged_:
            notes.append(f"{name} had not converged after {learner.n_iter_} iterations.")
        if learner.collapsed_:
            notes.append(f"{name} found no metric better than M = 0, so its map means little.")
        if (share := getattr(learner, "box_share_", 1)) < 1:
            notes.append(
                f"{name} narrowed its invariance to {share:g} of its width, to avoid M = 0."
            )
        if hasattr(learner, "path_"):
            notes.append(
                f"{name} found nothing worth learning on held-out people, and stays Euclidean."
                if learner.regularizer_weight_ == np.inf
                else f"{name} chose weight={learner.regularizer_weight_:g} on held-out people."
            )
        self.group_weights_ = getattr(learner, "group_weights_", None)
        return learner


@metric("lmnn")
class Lmnn(_LargeMargin):
    """Large margin nearest neighbour: pulls each face's ``k`` nearest of the same person closer
    than anyone else, in ``dim`` principal axes.

    ``dim`` defaults to half the training faces, at most 128. ``"all"`` means no PCA, which is the
    default of the diagonal regularizers. ``weight`` scales the regularizer, ``off_diagonal`` the
    second term of ``"diagonal_dominant"``, and ``hinge`` the push on other people. ``groups`` cuts
    the features into that many equal runs with one ``"diagonal"`` weight each.

    ``weight="auto"`` learns only as much as helps on held-out training people, which may be
    nothing, and by default uses no PCA on up to 512 features. It is the default on embeddings and
    other given vectors, under ``"logdet"``. Elsewhere the default is 1.
    """

    dim: PositiveInt | Literal["all"] | None = None
    k: PositiveInt = 9
    regularizer: Literal["logdet", "l2", "diagonal", "diagonal_dominant"] | None = "logdet"
    weight: Weight | Literal["auto"] | None = None
    hinge: PositiveWeight = 1.0
    off_diagonal: Weight = 1.0
    groups: PositiveInt | None = None
    tol: PositiveWeight = 0.01
    max_iter: PositiveInt = 300

    on_embeddings = False

    def __post_init__(self) -> None:
        if self.groups and self.regularizer != "diagonal":
            raise InputError(f"{self._name}(groups=...) needs regularizer='diagonal'.")
        if self.weight == "auto" and self.regularizer != "logdet":
            raise InputError(f"{self._name}(weight='auto') needs regularizer='logdet'.")

    @property
    def _weight(self) -> float | str:
        tunes = self.on_embeddings and self.regularizer == "logdet"
        return ("auto" if tunes else 1.0) if self.weight is None else self.weight

    @property
    def _uses_pca(self) -> bool:
        diagonal = self.regularizer in ("diagonal", "diagonal_dominant")
        return self.dim != "all" and not (diagonal and self.dim is None)

    @property
    def max_training_faces(self) -> int:
        return 3000 if self._uses_pca else 1200

    def _fit(self, X: Array, y: Array) -> None:
        person = person_codes(y, self._name)
        self._learn_map(ilmnn.LMNN, self._choose_space(X), person)

    def transform(self, X: Array) -> Array:
        if self.weights_ is not None:
            return X * np.sqrt(self.weights_)
        return project(X, self._mean, self.components_)

    def _choose_space(self, X: Array) -> Array:
        """The training faces in the space that the metric is learned in."""
        self._axes: Array | None = None
        self._mean = np.zeros(X.shape[1])
        whole = self._weight == "auto" and self.dim is None and X.shape[1] <= _MAX_KEPT_FEATURES
        if self._uses_pca and not whole:
            # Twice the usual default: nothing is whitened, and unwanted changes need room to go.
            dim, usual = self.dim if isinstance(self.dim, int) else None, default_dim(2 * len(X))
            self._mean, self._axes, _ = leading_axes(X, dim, self._name, self.notes_, default=usual)
            X = project(X, self._mean, self._axes)
        if self.regularizer != "diagonal" and X.shape[1] > _MAX_FULL_FEATURES:
            raise UndefinedError(
                f"{self._name} learns a full matrix over at most {_MAX_FULL_FEATURES:,} features, "
                f"and there are {X.shape[1]:,}: give it a dim"
            )
        return X

    def _learn_map(self, kind: type, *data: Any, **settings: Any) -> None:
        settings |= {"regularizer_weight": self._weight, "off_diagonal_weight": self.off_diagonal}
        learner = self._learn(kind, *data, **settings)
        self.weights_ = getattr(learner, "weights_", None) if self._axes is None else None
        if self.weights_ is None:
            components = learner.components_
            self.components_ = components if self._axes is None else components @ self._axes


@metric("ilmnn")
class Ilmnn(Lmnn):
    """Invariant LMNN: its margins hold when the faces turn and shift a little.

    ``rotation``, ``shift``, ``degree``, ``degrade`` and ``strength`` are as in ``trajectory``, and
    ``rho`` is the exponent of ρ. With ``scaling``, each feature is scaled instead: by up to that
    factor, or ``"per_class"``.
    """

    rotation: Degrees = 5.0
    shift: Pixels | None = None
    degree: Degree = 2
    rho: Weight = 1
    scaling: Factor | Literal["per_class"] | None = None
    degrade: Degradation | None = None
    strength: Strength = 1.0

    @property
    def max_training_faces(self) -> int:
        return 600 if self._uses_pca else 750

    def invariance(self, image_shape: tuple[int, int] | None) -> Any:
        return None if self.scaling else image_invariance("ilmnn", image_shape, self)

    def _fit(self, X: Array, y: Array, trajectories: "ilmnn.Trajectories | None" = None) -> None:
        person = person_codes(y, self._name)
        if self.scaling is not None:
            most, width = _MAX_SCALED_FEATURES, X.shape[1]
            if width > most:
                raise UndefinedError(f"ilmnn scales at most {most} features, not {width:,}")
            trajectories = ilmnn.Scaling(self.scaling).trajectories(X, person)
        elif trajectories is None:
            raise UndefinedError("ilmnn warps images, and the data has none")
        points = self._choose_space(X)
        if trajectories.error:
            missed = f"{trajectories.error:.0%} of the change that warps cause"
            self.notes_.append(f"ilmnn's polynomials miss {missed}.")
        if self._axes is not None:
            trajectories = trajectories.project(self._axes)
        trajectories = replace(trajectories, coefficients=trajectories.coefficients.copy())
        trajectories.coefficients[:, 0] = points
        self._learn_map(ilmnn.ILMNN, points, person, trajectories, rho_exponent=self.rho)


@metric("lmnn_chi2", non_negative=True)
class LmnnChi2(_LargeMargin):
    """LMNN for histograms: one weight per bin in the χ² distance.

    The arguments are those of ``lmnn``. ``"logdet"`` keeps the weights near each other, and
    ``"diagonal"`` makes them sparse.
    """

    k: PositiveInt = 3
    regularizer: Literal["logdet", "diagonal"] = "logdet"
    weight: Weight = 1.0
    hinge: PositiveWeight = 1.0
    groups: PositiveInt | None = None
    tol: PositiveWeight = 0.01
    max_iter: PositiveInt = 300

    default_distance = "chi2"
    max_training_faces = 600

    def _fit(self, X: Array, y: Array) -> None:
        person = person_codes(y, "lmnn_chi2")
        learner = self._learn(ilmnn.Chi2LMNN, X, person, regularizer_weight=self.weight)
        self.weights_ = learner.weights_

    def transform(self, X: Array) -> Array:
        return X * self.weights_
