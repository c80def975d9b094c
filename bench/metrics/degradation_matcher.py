"""A distance for degraded queries, learned from degraded copies of the training faces."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from pydantic import PositiveInt

import ilmnn
from bench.arrays import Array
from bench.errors import InputError, UndefinedError
from bench.metrics.learned.scatter import person_codes
from bench.protocols.parts import Degradation, Strength
from bench.registry import Estimator, metric

_COPIES = 3
_NO_IMAGES = "degradation_matcher degrades images, and the data has none"


@metric("degradation_matcher", learned=True)
class DegradationMatcher(Estimator):
    """For queries that may be degraded by up to ``strength``, and a clean gallery: learns where
    degrading moves a face, and what it leaves to rely on.

    For embeddings, ``copies`` names an .npz file. Its array ``clean`` holds the training faces'
    embeddings, among any others, and each other array of that shape holds degraded copies of
    them. Features wider than ``dim`` are reduced by PCA.
    """

    degrade: Degradation = "resolution"
    strength: Strength = 1.0
    copies: str | None = None
    dim: PositiveInt = 512
    random_state: int = 0

    max_training_faces = 3000

    @staticmethod
    def files(arguments: Mapping[str, Any]) -> list[str]:
        return [arguments["copies"]] if arguments.get("copies") else []

    def invariance(self, image_shape: tuple[int, int] | None) -> "ilmnn.ImageDegradation | None":
        if self.copies:
            return None
        if image_shape is None:
            raise UndefinedError(f"{_NO_IMAGES}: give it copies=FILE")
        return ilmnn.ImageDegradation(image_shape[:2], self.degrade, self.strength, _COPIES)

    def _fit(self, X: Array, y: Array, trajectories: "ilmnn.Trajectories | None" = None) -> None:
        person = person_codes(y, "degradation_matcher")
        if not np.ptp(X, axis=0).any():
            raise UndefinedError("degradation_matcher needs training faces that differ")
        if self.copies:
            degraded = _copies_of(X, Path(self.copies))
        elif trajectories is None:
            raise UndefinedError(_NO_IMAGES)
        else:
            steps = np.linspace(0, 1, _COPIES + 1)[1:]
            degraded = {f"strength {t * self.strength:.2g}": trajectories.at([t]) for t in steps}
        matcher = ilmnn.DegradationMatcher(max_features=self.dim, random_state=self.random_state)
        self._matcher = matcher.fit([X, *degraded.values()], person)
        gains = zip(["clean", *degraded], self._matcher.gains_, strict=True)
        listed = ", ".join(f"{name} {gain:+.3f}" for name, gain in gains)
        self.notes_ = [f"degradation_matcher's gain in mAP on held-out people: {listed}."]

    def pairwise(self, queries: Array, gallery: Array) -> Array:
        return self._matcher.distances(queries, gallery)


def _copies_of(X: Array, path: Path) -> dict[str, Array]:
    """The file's degraded copies of these rows, and of no others: it may hold test faces too."""
    from sklearn.metrics import pairwise_distances_argmin

    try:
        with np.load(path) as file:
            clean = file["clean"].astype(float)
            arrays = {name: file[name] for name in file if name != "clean"}
    except (OSError, ValueError, TypeError, KeyError, EOFError, BadZipFile):
        raise InputError(f"{path} must be an .npz file with an array called clean.") from None
    copies = {name: a for name, a in arrays.items() if a.dtype.kind == "f" and a.ndim == 2}
    if not copies or any(copy.shape != clean.shape for copy in copies.values()):
        raise InputError(f"{path} must hold degraded copies, each shaped like its array clean.")
    if not all(np.isfinite(array).all() for array in (clean, *copies.values())):
        raise InputError(f"{path} holds NaN or infinite values.")
    if clean.shape[1] == X.shape[1]:
        rows = pairwise_distances_argmin(X.astype(float), clean)
        # Loose enough for a table that was saved with a few digits.
        if np.linalg.norm(clean[rows] - X, axis=1).max() <= 0.01 * np.sqrt(X.var(axis=0).sum()):
            return {name: copy[rows] for name, copy in copies.items()}
    raise UndefinedError(
        f"the array clean in {path} lacks some training faces: degradation_matcher(copies=...) "
        "needs their embeddings as they are, under the representation raw"
    )
