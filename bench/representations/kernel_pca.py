"""Kernel PCA (Schölkopf, Smola and Müller 1998). A linear map after it is a kernel method."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from bench.arrays import Array
from bench.errors import UndefinedError
from bench.registry import Estimator, representation
from bench.representations.pca import default_dim
from bench.representations.sizes import at_most, clipped

_MAX_FACES = 1500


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

        X = at_most(X, _MAX_FACES, "kernel_pca", self.notes_)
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
