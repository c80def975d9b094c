"""Methods whose true scores are known, to see whether the set holds the best and advice is safe.

`python -m tests.statistics.best_set_simulation` prints the table in the docs.
"""

import numpy as np
from scipy.special import ndtr

from bench.statistics.estimates import estimate
from bench.statistics.paired import Rivals, best_set
from bench.statistics.query_scores import QueryScores

MARGIN = 0.02
PHOTOS = 50
# How far the first method leads, given the number of methods.
LEADS = {
    "all equal": lambda methods: np.zeros(methods),
    "just past the margin": lambda methods: np.append(0, np.full(methods - 1, MARGIN + 0.001)),
    "spread out": lambda methods: np.linspace(0, 0.15, methods),
}


def draw(rng, people, gaps):
    """Skewed scores: people differ in difficulty, and methods in how erratic they are."""
    methods = len(gaps)
    erratic = np.geomspace(0.05, 0.4, methods)[rng.permutation(methods), None]
    shared, own = 0.6 * rng.normal(size=people), erratic * rng.normal(size=(methods, people))
    # The mean of ndtr(0.8 + s Z) is ndtr(0.8 / sqrt(1 + s²)), so each mean is exactly 0.75 - gap.
    scores = ndtr(0.8 + shared + own) - ndtr(0.8 / np.sqrt(1.36 + erratic**2)) + 0.75
    person = np.arange(people * PHOTOS) // PHOTOS
    faces, weights = np.arange(len(person)), np.ones(len(person))
    # Each method is a measure of one trial, which gives the same as an estimate for each.
    trial = QueryScores(("map",) * methods, faces, (scores - gaps[:, None])[:, person], weights)
    found = estimate([trial], [0], person)
    return Rivals(found.values, found.influence, found.seed_variance, found.freedom, 1 / len(faces))


def rates(people, gaps, draws, seed=0):
    """How often the best is in the set; any method past the margin is passed; a gap is covered."""
    rng = np.random.default_rng(seed)
    found = [best_set(draw(rng, people, gaps)) for _ in range(draws)]
    return (
        np.mean([one.holds[gaps == 0].mean() for one in found]),
        np.mean([np.any((one.gap_high <= MARGIN) & (gaps > MARGIN)) for one in found]),
        np.mean([(one.gap_low <= gaps) & (gaps <= one.gap_high) for one in found]),
    )


def main(draws=1000):
    print("| Methods | People | Best in the set | Wrongly within the margin | Gap covered |")
    print("|---|---|---|---|---|")
    for methods in (2, 10, 100):
        for people in (8, 30, 100):
            count = draws if methods < 100 else draws // 5
            held, passed, covered = np.transpose(
                [rates(people, gaps(methods), count, seed=1) for gaps in LEADS.values()]
            )
            worst = f"{held.min():.1%} | {passed.max():.1%} | {covered.min():.1%}"
            print(f"| {methods} | {people} | {worst} |", flush=True)


if __name__ == "__main__":
    main()
