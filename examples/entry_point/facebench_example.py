"""A learned representation, registered when facebench loads this module's entry point."""

import numpy as np

import bench


@bench.representation
class Standardized:
    """Each feature in units of its standard deviation over the training faces."""

    def __init__(self, floor: float = 1e-6) -> None:
        self.floor = floor

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Standardized":
        self.deviations_ = np.maximum(X.std(axis=0), self.floor)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X / self.deviations_
