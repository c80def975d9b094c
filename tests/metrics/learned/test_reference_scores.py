"""Scores on face.mat: Gryparis and Courty's tables, and an independent float64 brute force."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bench.data.load import load
from bench.representations.chain import Chain
from bench.spec import parse


@pytest.fixture(scope="module")
def scores(real_data):
    faces = load(real_data / "face.mat")

    def rank1_rank10_map11(spec, distance="euclidean"):
        chain = Chain(parse(spec, "representation"), 0).fit(faces.samples[:320], faces.person[:320])
        X, y = chain.transform(faces.samples[320:]), faces.person[320:]
        hits = y[cdist(X, X, distance).argsort(axis=1)[:, 1:]] == y[:, None]
        ranks = np.nonzero(hits)[1].reshape(200, 9) + 1
        best_later = np.maximum.accumulate((np.arange(1, 10) / ranks)[:, ::-1], axis=1)[:, ::-1]
        levels = np.ceil(np.linspace(0, 9, 11)).clip(1).astype(int) - 1
        return np.mean(ranks[:, 0] == 1), np.mean(ranks[:, 0] <= 10), best_later[:, levels].mean()

    return rank1_rank10_map11


@pytest.mark.parametrize(
    ("spec", "distance", "expected"),
    [
        ("l2norm", "cityblock", (0.755, 0.955, 0.3470)),
        ("equalize", "cityblock", (0.805, 0.970, 0.3861)),
        ("mahalanobis(dim=80)", "euclidean", (0.735, 0.945, 0.3371)),
        ("l2norm | mahalanobis(dim=99)", "euclidean", (0.700, 0.940, 0.3374)),
        ("l2norm | lda(pca=80, dim=25)", "euclidean", (0.795, 0.985, 0.5064)),
        ("lfda(dim=72, k=9)", "euclidean", (0.810, 0.990, 0.4509)),
    ],
)
def test_brute_force_scores(spec, distance, expected, scores):
    assert scores(spec, distance) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("representation", "rank1", "rank10", "map11"),
    [
        ("raw", (55, 63, 68, 71, 69, 64), (91, 92, 97, 93, 93, 90), (28, 30, 33, 33, 32, 30)),
        ("l2norm", (54, 59, 66, 69, 63, 59), (89, 92, 94, 94, 92, 88), (28, 30, 33, 33, 31, 30)),
    ],
)
def test_published_mahalanobis_table(representation, rank1, rank10, map11, scores):
    ours = [scores(f"{representation} | mahalanobis(dim={d})") for d in (16, 32, 64, 128, 256, 319)]
    assert 100 * np.transpose(ours) == pytest.approx(np.array([rank1, rank10, map11]), abs=0.501)
