"""Exact principal component analysis, computed once for every dimension that is asked of it,
and kernel PCA (Schölkopf, Smola and Müller 1998). A linear map after that is a kernel method.
"""

from dataclasses import field
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from bench.arrays import Array, shared
from bench.errors import UndefinedError
from bench.registry import Estimator, representation
from bench.representations.sizes import at_most, check_memory, clipped, row_blocks

# The side of the largest matrix that is decomposed, and the most numbers that its axes may hold.
_MAX_SIDE = 3000
_MAX_AXES_VALUES = 2**24
_MAX_KERNEL_FACES = 1500

# The mean, orthonormal rows in order of falling variance, and those variances (divisor n - 1).
Axes = tuple[Array, Array, Array]


@shared(keep=3)
def principal_axes(X: Array) -> Axes:
    """Every axis along which the rows vary, from the smaller of the two scatter matrices."""
    from scipy.linalg import eigh

    n, d = X.shape
    mean = X.mean(axis=0, dtype=np.float64)
    if n <= d:
        check_memory(f"A PCA of {d:,} features", 24 * n * d, "give it fewer features")
        centred = X - mean
        scatter = centred @ centred.T
    else:
        scatter = np.zeros((d, d))
        for rows in row_blocks(n, d):
            centred = X[rows] - mean
            scatter += centred.T @ centred
    values, vectors = eigh(scatter.T, overwrite_a=True, driver="evd")
    # Below this an eigenvalue is rounding, in the decomposition or in the mean.
    eps = np.finfo(np.float64).eps
    noise = max(n, d) * eps * values[-1] + n * (n * eps) ** 2 * (mean @ mean)
    rank = np.count_nonzero(values > noise)
    values, components = values[::-1][:rank], np.ascontiguousarray(vectors.T[::-1][:rank])
    if n <= d:
        components = (components / np.sqrt(values)[:, None]) @ centred
    # An axis has no sign of its own; fix one, so that it does not depend on the order of the rows.
    components *= np.sign(components[np.arange(rank), np.abs(components).argmax(axis=1)])[:, None]
    return mean, components, values / max(n - 1, 1)


def affordable_faces(X: Array) -> int:
    """How many faces a PCA can take: all of them, unless the features are very many too."""
    faces, features = X.shape
    if features <= _MAX_SIDE:
        return faces
    return int(np.clip(_MAX_AXES_VALUES // features, 500, _MAX_SIDE))


def default_dim(faces: int) -> int:
    """A quarter of the training faces: later axes are too poorly estimated to be whitened."""
    return int(np.clip(faces // 4, 8, 128))


def leading_axes(
    X: Array, dim: int | None, name: str, notes: list[str], argument: str = "dim", default: int = 0
) -> Axes:
    """The first ``dim`` axes, for the method ``name``; what had to give is added to ``notes``."""
    sample = at_most(X, affordable_faces(X), f"The PCA of {name}", notes)
    mean, components, variances = principal_axes(sample)
    if not len(variances):
        raise UndefinedError(f"{name} needs training faces that differ from each other")
    dim = clipped(dim, default or default_dim(len(X)), len(variances), f"{name}: {argument}", notes)
    return mean, components[:dim].copy(), variances[:dim]


def project(X: Array, mean: Array, components: Array) -> Array:
    """``(X - mean) @ components.T``, without a whole centred copy of ``X``."""
    out = np.empty((len(X), len(components)))
    for rows in row_blocks(*X.shape):
        out[rows] = (X[rows] - mean) @ components.T
    return out


class Projection(Estimator):
    """A fitted linear map: ``components_`` is ``(outputs, features)``."""

    mean_: Array = field(init=False, repr=False)
    components_: Array = field(init=False, repr=False)

    def transform(self, X: Array) -> Array:
        return project(X, self.mean_, self.components_)


@representation("pca")
class Pca(Projection):
    """Coordinates on the training faces' first ``dim`` principal axes (eigenfaces).

    With ``whiten``, each coordinate has unit variance on the training faces.
    """

    dim: PositiveInt | None = None
    whiten: bool = False

    def _fit(self, X: Array, y: Array) -> None:
        self.mean_, self.components_, variances = leading_axes(X, self.dim, self._name, self.notes_)
        if self.whiten:
            self.components_ /= np.sqrt(variances)[:, None]


@representation("kernel_pca")
class KernelPca(Estimator):
    """The first ``dim`` principal components in the feature space of a kernel.

    ``rbf`` is exp(-gamma ‖a - b‖²) and ``poly`` is (gamma a·b + 1)^degree, on faces centred
    and scaled to a mean squared distance of 1, so that ``gamma`` has no units.
    """

    dim: PositiveInt | None = None
    kernel: Literal["rbf", "poly"] = "rbf"
    gamma: PositiveFloat = 1.0
    degree: Annotated[int, Field(ge=1, le=10)] = 2

    def _fit(self, X: Array, y: Array) -> None:
        from sklearn.decomposition import KernelPCA

        X = at_most(X, _MAX_KERNEL_FACES, "kernel_pca", self.notes_)
        if (X[0] == X).all():
            raise UndefinedError("kernel_pca needs training faces that differ from each other")
        self.mean_ = X.mean(axis=0, dtype=np.float64)
        self.unit_ = np.sqrt(2 * X.var(axis=0, dtype=np.float64).sum())
        default = default_dim(len(X))
        self.model_ = KernelPCA(
            min(self.dim or default, len(X) - 1),
            kernel=self.kernel,
            gamma=self.gamma,
            degree=self.degree,
            eigen_solver="dense",
            remove_zero_eig=True,
            copy_X=False,
        ).fit((X - self.mean_) / self.unit_)
        clipped(self.dim, default, len(self.model_.eigenvalues_), "kernel_pca: dim", self.notes_)

    def transform(self, X: Array) -> Array:
        return self.model_.transform((X - self.mean_) / self.unit_)
