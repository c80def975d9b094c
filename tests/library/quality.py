"""How well libraries are grouped, on real people: python -m tests.library.quality"""

import os
from collections import Counter
from pathlib import Path
from posixpath import basename

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

import bench


def bcubed_f(groups, people):
    groups, people = (np.unique(one, return_inverse=True)[1] for one in (groups, people))
    both = np.unique(groups * len(people) + people, return_inverse=True)[1]
    shared = np.bincount(both)[both]
    precision, recall = ((shared / np.bincount(one)[one]).mean() for one in (groups, people))
    return 2 * precision * recall / (precision + recall)


def best_f(vectors, people, metric):
    tree = linkage(vectors.astype(float), "average", {"l2": "euclidean"}.get(metric, metric))
    heights = np.linspace(*tree[[0, -1], 2], 300)
    return max(bcubed_f(fcluster(tree, height, "distance"), people) for height in heights)


def answered(library, people, most):
    asked = library.questions.head(most)
    return asked.assign(same=people[asked["row"]] == people[asked["other_row"]])


def drawn(people, seed, faces=2000, among=None):
    """The rows of random people, or of five ``among`` those with the most photos."""
    person = np.unique(people, return_inverse=True)[1]
    photos, rng = np.bincount(person), np.random.default_rng(seed)
    order = rng.permutation(np.argsort(-photos)[:among])
    chosen = order[:5] if among else order[np.cumsum(photos[order]) <= faces]
    return np.flatnonzero(np.isin(person, chosen))


def losses(vectors, people, metric):
    """The best threshold's F, and how far below it are no labels and 40 answers."""
    first = bench.cluster(vectors, metric=metric)
    second = bench.cluster(vectors, metric=metric, answers=answered(first, people, 40))
    best = best_f(vectors, people, metric)
    return best, *(best - bcubed_f(one.clusters["cluster"], people) for one in (first, second))


def named_better(models, people):
    first = bench.cluster(embeddings=models)
    return bench.cluster(embeddings=models, answers=answered(first, people, 60)).better


def both_networks(folder):
    ours, dlib = (np.load(folder / f"lfw_{name}.npz") for name in ("mobilefacenet", "dlib"))
    row_of = {basename(name): row for row, name in enumerate(dlib["names"])}
    rows = [row_of[basename(name)] for name in ours["names"]]
    models = {"dlib": dlib["embeddings"][rows], "mobilefacenet": ours["embeddings"]}
    return {name: one.astype(np.float32) for name, one in models.items()}, ours["labels"]


def equally_good(vectors, seed):
    """Two halves of one network's values, after a random rotation."""
    turned = vectors @ np.linalg.qr(np.random.default_rng(seed).normal(size=(128, 128)))[0]
    return {"one": turned[:, :64], "other": turned[:, 64:]}


def thresholds(folder):
    for file, metric in (
        ("lfw_mobilefacenet.npz", "cosine"),
        ("lfw_dlib.npz", "cosine"),
        ("lfw_dlib.npz", "l2"),
        ("cfp/mobilefacenet.npz", "cosine"),
    ):
        vectors, people = (np.load(folder / file)[name] for name in ("embeddings", "labels"))
        for kind, among in (("random people", None), ("five people", 20)):
            draws = (drawn(people, seed, among=among) for seed in range(5))
            found = np.array([losses(vectors[rows], people[rows], metric) for rows in draws])
            print(file, metric, kind, "mean", found.mean(0).round(3), "most", found.max(0).round(3))


def contests(folder):
    models, people = both_networks(folder)
    real, equal = [], []
    for seed in range(1000, 1100):  # the rule was made on lower seeds
        rows = drawn(people, seed)
        real.append(named_better({name: one[rows] for name, one in models.items()}, people[rows]))
        equal.append(named_better(equally_good(models["mobilefacenet"][rows], seed), people[rows]))
    for kind, named in (("the two networks", real), ("two equals", equal)):
        print(kind, "first ten", Counter(named[:10]), "all", Counter(named))


if __name__ == "__main__":
    thresholds(data := Path(os.environ["FACEBENCH_TEST_DATA"]))
    contests(data)
