"""Whether the interval of a true accept rate covers where it rests on three false accepts.

`python -m tests.statistics.rare_errors FOLDER` prints the figures in the docs.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.special import ndtr, ndtri

from bench.data.score_files import Scores
from bench.results.scores import cell_scores
from bench.running.score_files import run_of
from bench.statistics.paired import difference
from tests.statistics.pair_simulation import Crowd
from tests.statistics.real_people import lfw, listed

RATE, NAME, PAIRS = 0.001, "tar_at_0.001", 3000


def _shares(draws, truths):
    """How often each of two systems' intervals, and that of their difference, holds the truth."""
    held = []
    for systems in draws:
        both = [*cell_scores(run_of(zip("ab", systems, strict=True), jobs=1)).values()]
        ends = [np.ravel(one.of(NAME).intervals()) for one in both]
        low, high = np.array([*ends, difference(*both, NAME)[1:3]]).T
        true = np.array([*truths, truths[0] - truths[1]])
        held.append((low <= true) & (true <= high))
    return np.mean(held, axis=0)


def simulated(crowd, draws):
    rng, truth = np.random.default_rng(0), ndtr(crowd.gap + ndtri(RATE))
    return _shares((crowd.draw(rng, 2) for _ in range(draws)), [truth, truth])


def cfp(folder):
    """Its photos' people, and two halves of the network's embedding as two systems."""
    stored = np.load(Path(folder) / "cfp/mobilefacenet.npz")
    X = stored["embeddings"].astype(np.float32)
    found = np.abs(np.nan_to_num(X)).sum(axis=1) > 0
    halves = [h / np.linalg.norm(h, axis=1, keepdims=True) for h in np.split(X[found], 2, axis=1)]
    return np.unique(stored["labels"][found], return_inverse=True)[1], halves


def real(person, features, people, draws):
    """Lists like LFW's, of some of the people. The truth is that of a long list of them all."""
    rng = np.random.default_rng(0)

    def scored(rows, count):
        who = np.unique(person[rows], return_inverse=True)[1]
        sides, same = listed(who, count, rng)
        named = np.arange(who.max() + 1).astype(str), who[sides]
        keys = np.arange(count, dtype=np.uint64)
        apart = (np.linalg.norm(np.subtract(*X[rows[sides]]), axis=1) for X in features)
        return [
            Scores(d.astype(float), same, is_distance=True, people=named, keys=keys) for d in apart
        ]

    whole = [scored(np.arange(len(person)), 50_000) for _ in range(20)]
    values = np.hstack([[system.values for system in part] for part in whole])
    same = np.concatenate([part[0].same for part in whole])
    truths = [np.mean(own[same] <= np.quantile(own[~same], RATE)) for own in values]
    samples = (rng.choice(person.max() + 1, people, replace=False) for _ in range(draws))
    return _shares((scored(np.flatnonzero(np.isin(person, s)), 2 * PAIRS) for s in samples), truths)


def main(folder, draws=400):
    for name, crowd in {
        "independent pairs": Crowd(pairs=PAIRS, spread=0),
        "independent pairs, few misses": Crowd(pairs=PAIRS, spread=0, gap=5),
        "200 people": Crowd(pairs=PAIRS),
        "200 people, a few in most pairs": Crowd(pairs=PAIRS, skew=1.5),
    }.items():
        print(name, simulated(crowd, draws).round(3), flush=True)
    person, features = lfw(folder)
    for dim in (128, 16):
        cut = [X[:, :dim] for X in features.values()]
        for people in (300, 2000):
            print("LFW", dim, people, real(person, cut, people, draws).round(3), flush=True)
    print("CFP", real(*cfp(folder), 200, draws).round(3))


if __name__ == "__main__":
    main(sys.argv[1])
