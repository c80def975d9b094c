"""How often intervals and tests on pairs and groups are right. Run it with ``python -m``."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from bench.data.score_files import Scores
from bench.results.groups import group_rates
from bench.results.scores import cell_scores
from bench.running.score_files import run_of
from bench.statistics.paired import difference


@dataclass(frozen=True)
class Crowd:
    """People who differ in how well they match themselves and others; groups are alike.

    Attributes:
        spread: The share of a score's variance that is its people's; 0 leaves them unnamed.
        skew: How unequal people's numbers of pairs are.
    """

    people: int = 200
    pairs: int = 2000
    spread: float = 0.3
    skew: float = 0.0
    shares: tuple = (0.25, 0.25, 0.25, 0.25)
    gap: float = 3.0
    threshold: float = 2.0

    def draw(self, rng, systems=1, worse=0.0):
        """Equally good systems. The first group's impostors score ``worse`` higher."""
        sizes = np.maximum(2, np.round(np.array(self.shares) * self.people)).astype(int)
        group, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
        weight = np.exp(self.skew * rng.normal(size=len(group)))
        first = rng.choice(len(group), 2 * self.pairs, p=weight / weight.sum())
        same, own = np.arange(len(first)) < self.pairs, group[first]
        other = starts[own] + (first - starts[own] + rng.integers(1, sizes[own])) % sizes[own]
        sides = np.array([first, np.where(same, first, other)])
        people = (np.arange(len(group)).astype(str), sides) if self.spread else None
        keys = (first * len(group) + sides[1]).astype(np.uint64) if self.spread else None
        groups = (np.arange(len(sizes)).astype(str), own)
        found = []
        for _ in range(systems):
            goat, lamb = rng.normal(size=(2, len(group))) * np.sqrt(self.spread)
            values = np.where(same, self.gap + goat[first], lamb[sides].sum(0) / np.sqrt(2))
            values += rng.normal(size=len(same)) * np.sqrt(1 - self.spread)
            values += worse * (~same & (own == 0))
            found.append(Scores(values, same, [], False, people, groups, keys))
        return found

    def rates(self, draws, worse=0.0):
        """Shares of draws: a group difference declared, FMR, FNMR, EER and AUC covered, and one
        of two equal systems declared better."""
        rng, rows = np.random.default_rng(0), []
        truths = {"fmr": ndtr(-self.threshold), "fnmr": ndtr(self.threshold - self.gap)}
        overall = np.array([ndtr(-self.gap / 2), ndtr(self.gap / np.sqrt(2))])
        for _ in range(draws):
            run = run_of(zip("ab", self.draw(rng, 2, worse), strict=True), self.threshold)
            table = group_rates(run)[: len(self.shares)]
            first, second = cell_scores(run).values()
            low, high = (bound[:2] for bound in first.intervals())
            rows.append(
                [
                    (table.fmr_differs | table.fnmr_differs).any(),
                    *(
                        np.mean((table[f"{name}_low"] <= truth) & (truth <= table[f"{name}_high"]))
                        for name, truth in truths.items()
                    ),
                    *((low <= overall) & (overall <= high)),
                    difference(first, second, "eer").p_value < 0.05,
                ]
            )
        return np.mean(rows, axis=0)


CROWDS = {
    "200 people, 4 groups": Crowd(),
    "20 people, 2 groups": Crowd(20, shares=(0.5, 0.5)),
    "40 people, groups of 2 to 28": Crowd(40, shares=(0.7, 0.15, 0.1, 0.05)),
    "200 people, a few in most pairs": Crowd(skew=1.5),
    "200 people, 10 groups, rare errors": Crowd(shares=(0.1,) * 10, gap=5, threshold=2.8),
    "3,000 people, each in few pairs": Crowd(3000),
    "Independent pairs": Crowd(spread=0),
}

if __name__ == "__main__":
    for name, crowd in CROWDS.items():
        found = crowd.rates(100, worse=1)[0]
        print(
            f"| {name} | {found:.0%} |",
            " | ".join(f"{rate:.1%}" for rate in crowd.rates(500)),
            "|",
            flush=True,
        )
