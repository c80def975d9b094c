"""LMNN, ILMNN and LMNN for χ², from the ``ilmnn`` package."""

import warnings
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt

import ilmnn
from bench.arrays import Array
from bench.errors import InputError, UndefinedError
from bench.metrics.learned.scatter import person_codes
from bench.metrics.trajectory import Degree, Degrees, Pixels, image_invariance
from bench.protocols.parts import Degradation, Strength
from bench.registry import metric
from bench.representations.pca import default_dim, leading_axes, project

Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
PositiveWeight = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Factor = Annotated[float, Field(ge=1, allow_inf_nan=False)]
Regularizer = Literal["logdet", "l2", "diagonal", "diagonal_dominant"] | None

# A full matrix over more features than this takes many minutes and gigabytes.
_MAX_FULL_FEATURES = 1500
# Each scaled feature is a parameter of the search between every two faces.
_MAX_SCALED_FEATURES = 32
# Under weight="auto", embeddings up to this wide are not reduced, since that alone can do harm.
_MAX_KEPT_FEATURES = 512


def _fit(name: str, learner: Any, X: Array, y: Array, notes: list[str], **extra: Any) -> None:
    """Fit the learner, with its warnings as notes."""
    if not np.ptp(X, axis=0).any():
        raise UndefinedError(f"{name} needs training faces that differ from each other")
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        learner.fit(X, y, **extra)
    if not learner.converged_:
        notes.append(f"{name} had not converged after {learner.n_iter_} iterations.")
    if learner.collapsed_:
        notes.append(f"{name} found no metric better than M = 0, so its map means little.")
    if getattr(learner, "box_share_", 1) < 1:
        share = learner.box_share_
        notes.append(f"{name} narrowed its invariance to {share:g} of its width, to avoid M = 0.")
    if hasattr(learner, "path_"):
        notes.append(
            f"{name} found nothing worth learning on held-out people, and stays Euclidean."
            if learner.regularizer_weight_ == np.inf
            else f"{name} chose weight={learner.regularizer_weight_:g} on held-out people."
        )


def _equal_groups(name: str, groups: int | None, features: int) -> Array | None:
    if groups is None:
        return None
    if features % groups:
        raise UndefinedError(f"{name} cannot cut {features} features into {groups} equal groups")
    return np.repeat(np.arange(groups), features // groups)


@metric("lmnn")
@dataclass(eq=False)
class Lmnn:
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
    regularizer: Regularizer = "logdet"
    weight: Weight | Literal["auto"] | None = None
    hinge: PositiveWeight = 1.0
    off_diagonal: Weight = 1.0
    groups: PositiveInt | None = None
    tol: PositiveWeight = 0.01
    max_iter: PositiveInt = 300

    _name = "lmnn"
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

    def fit(self, X: Array, y: Array) -> Self:
        person = person_codes(y, self._name)
        points = self._choose_space(X)
        return self._learn(ilmnn.LMNN(**self._settings(points)), points, person)

    def transform(self, X: Array) -> Array:
        if self.weights_ is not None:
            return X * np.sqrt(self.weights_)
        return project(X, self._mean, self.components_)

    def _choose_space(self, X: Array) -> Array:
        """The training faces in the space that the metric is learned in."""
        self.notes_: list[str] = []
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

    def _settings(self, points: Array) -> dict[str, Any]:
        return {
            "n_neighbors": self.k,
            "hinge_weight": self.hinge,
            "regularizer": self.regularizer,
            "regularizer_weight": self._weight,
            "off_diagonal_weight": self.off_diagonal,
            "groups": _equal_groups(self._name, self.groups, points.shape[1]),
            "tol": self.tol,
            "max_iter": self.max_iter,
        }

    def _learn(self, learner: Any, points: Array, person: Array, **extra: Any) -> Self:
        _fit(self._name, learner, points, person, self.notes_, **extra)
        self.group_weights_ = getattr(learner, "group_weights_", None)
        self.weights_ = getattr(learner, "weights_", None) if self._axes is None else None
        if self.weights_ is None:
            components = learner.components_
            self.components_ = components if self._axes is None else components @ self._axes
        return self


@metric("ilmnn")
@dataclass(eq=False)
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

    _name = "ilmnn"

    @property
    def max_training_faces(self) -> int:
        return 600 if self._uses_pca else 750

    def invariance(self, image_shape: tuple[int, int] | None) -> Any:
        if self.scaling is not None:
            return None
        return image_invariance("ilmnn", image_shape, self)

    def fit(self, X: Array, y: Array, trajectories: "ilmnn.Trajectories | None" = None) -> Self:
        person = person_codes(y, self._name)
        if self.scaling is not None:
            if X.shape[1] > _MAX_SCALED_FEATURES:
                raise UndefinedError(
                    f"ilmnn scales at most {_MAX_SCALED_FEATURES} features, and there are "
                    f"{X.shape[1]:,}"
                )
            trajectories = ilmnn.Scaling(self.scaling).trajectories(X, person)
        elif trajectories is None:
            raise UndefinedError("ilmnn warps images, and the data has none")
        points = self._choose_space(X)
        if trajectories.error:
            self.notes_.append(
                f"ilmnn's polynomials miss {trajectories.error:.0%} of the change that warps cause."
            )
        if self._axes is not None:
            trajectories = trajectories.project(self._axes)
        trajectories = replace(trajectories, coefficients=trajectories.coefficients.copy())
        trajectories.coefficients[:, 0] = points
        learner = ilmnn.ILMNN(rho_exponent=self.rho, **self._settings(points))
        return self._learn(learner, points, person, trajectories=trajectories)


@metric("lmnn_chi2", non_negative=True)
@dataclass(eq=False)
class LmnnChi2:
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

    def fit(self, X: Array, y: Array) -> Self:
        self.notes_: list[str] = []
        learner = ilmnn.Chi2LMNN(
            self.k,
            hinge_weight=self.hinge,
            regularizer=self.regularizer,
            regularizer_weight=self.weight,
            groups=_equal_groups("lmnn_chi2", self.groups, X.shape[1]),
            tol=self.tol,
            max_iter=self.max_iter,
        )
        _fit("lmnn_chi2", learner, X, person_codes(y, "lmnn_chi2"), self.notes_)
        self.weights_ = learner.weights_
        self.group_weights_ = getattr(learner, "group_weights_", None)
        return self

    def transform(self, X: Array) -> Array:
        return X * self.weights_
