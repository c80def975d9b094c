"""Pickled pipelines name classes by where they lay in the release that saved them."""

import pickle
from types import SimpleNamespace
from typing import Any

# A module's earlier place, or the start of it, and its place now.
_MOVED = {
    "bench.search.": "bench.ranking.",
    "bench.prepare.": "bench.detection.",
    "bench.metrics.fixed.histograms": "bench.metrics.fixed.vectors",
    "bench.metrics.learned.joint_bayesian": "bench.metrics.learned.gaussians",
    "bench.metrics.learned.kissme": "bench.metrics.learned.gaussians",
    "bench.metrics.learned.mahalanobis": "bench.metrics.learned.gaussians",
    "bench.metrics.learned.lda": "bench.metrics.learned.discriminants",
    "bench.metrics.learned.lfda": "bench.metrics.learned.discriminants",
    "bench.metrics.learned.nca": "bench.metrics.learned.peers",
    "bench.representations.daisy": "bench.representations.gradients",
    "bench.representations.hog": "bench.representations.gradients",
    "bench.representations.dense_fisher": "bench.representations.fisher",
    "bench.representations.kernel_pca": "bench.representations.pca",
    "bench.representations.lighting": "bench.representations.pixels",
    "bench.representations.network": "bench.representations.models.network",
    "bench.representations.dlib_network": "bench.representations.models.dlib_network",
}


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("bench.running.matcher", "Matcher"):  # only its steps are read
            return SimpleNamespace
        was = next((start for start in _MOVED if module.startswith(start)), "")
        return super().find_class(_MOVED.get(was, "") + module.removeprefix(was), name)
