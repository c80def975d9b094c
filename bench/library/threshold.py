"""The height at which merges turn from right to wrong: an estimate, and what answers make of it.

The chance that a merge is right is taken to fall along a logistic curve. Its middle and its
width are unknown, and are weighed on a grid by Bayes' rule.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from bench.arrays import Array
from bench.ranking.grouping.tree import Tree

# Heights on the grid count from the estimate, in gaps between the mean right and wrong merge.
_PLACES = np.linspace(-2, 2, 401)
_WIDTHS = np.geomspace(0.02, 0.25, 8)
# The usual error of the estimate. Its tails are heavy, so that answers can overrule it.
_SPREAD = 0.12
_SLIPS = 0.02
# Labelled merges are no fair sample: they may be right more or less often than others of their
# height, by any of these log odds. So labels move only an estimate that is far off.
_LABELS_LEAD = range(-3, 7)
_SMOOTHING, _PULL_TO_MIDDLE = 0.12, 0.1


class Judged(NamedTuple):
    """Merges of which it is known whether they are ``right``."""

    height: Array
    right: Array


def stakes(tree: Tree) -> Array:
    """What each merge costs in BCubed precision if it is wrong, in faces."""
    sizes = np.r_[np.ones(tree.faces), tree.size]
    return 2 * sizes[tree.left] * sizes[tree.right] / tree.size


def estimate(tree: Tree) -> tuple[float, float]:
    """The valley between the merges within people and those between, and the gap that it is in.

    Merges count by their stakes. If each counted once, the thousands within a family of five
    would hide the four between them.
    """
    top = float(tree.height[-1]) or 1.0
    distinct = tree.height > top * 1e-6  # copies of a photo say nothing
    height, weight = tree.height[distinct], stakes(tree)[distinct]
    if len(np.unique(height)) < 2:
        return top / 2, top
    weight = weight / weight.sum()
    share, moment = np.cumsum(weight)[:-1], np.cumsum(weight * height)[:-1]
    lower, upper = moment / share, (weight @ height - moment) / (1 - share)
    split = np.argmax(share * (1 - share) * (upper - lower) ** 2)  # Otsu's
    gap, places = upper[split] - lower[split], np.linspace(0, 1, 101)
    place = (height - lower[split]) / gap
    density = [weight @ np.exp(-0.5 * ((place - at) / _SMOOTHING) ** 2) for at in places]
    valley = places[np.argmin(density + _PULL_TO_MIDDLE * (places - 0.5) ** 2)]
    return float(lower[split] + valley * gap), float(gap)


class Belief:
    """Where a tree's merges turn wrong. ``start`` takes the place of the tree's own estimate."""

    def __init__(self, tree: Tree, asked: Judged, labelled: Judged, start: float | None) -> None:
        valley, self.gap = estimate(tree)
        self._tree, start = tree, valley if start is None else start
        self._heights = start + self.gap * _PLACES
        # By the curve's middle, its width, and the merge's height.
        odds = (_PLACES[:, None, None] - _PLACES) / _WIDTHS[:, None]
        self._curves = expit(odds)
        prior = -2 * np.log1p((_PLACES[:, None] / _SPREAD) ** 2 / 3)
        of_labels = [self._fit(odds + lead, labelled) for lead in _LABELS_LEAD]
        evidence = prior + self._fit(odds, asked) + np.logaddexp.reduce(of_labels)
        weights = np.exp(evidence - evidence.max())
        self._weights = weights / weights.sum()
        self._wrong = 1 - np.tensordot(self._weights, self._curves)
        is_informed = len(asked.height) or len(labelled.height)
        self.threshold = max(0.0, float(self.height_at(0.5))) if is_informed else start

    def _binned(self, heights: Array, weights: Array) -> Array:
        bins = np.searchsorted((self._heights[1:] + self._heights[:-1]) / 2, heights)
        return np.bincount(bins, weights, len(_PLACES))

    def _fit(self, odds: Array, merges: Judged) -> Array:
        right, wrong = (self._binned(merges.height, merges.right == one) for one in (True, False))
        seen = right + wrong > 0
        chance = _SLIPS + (1 - 2 * _SLIPS) * expit(odds[..., seen])
        return np.log(chance) @ right[seen] + np.log1p(-chance) @ wrong[seen]

    def height_at(self, wrong: Array | float) -> Array:
        """Where merges have this chance of being wrong."""
        return np.asarray(np.interp(wrong, self._wrong, self._heights))

    @property
    def interval(self) -> tuple[float, float]:
        """Nine chances in ten that the best threshold lies in it."""
        low, high = np.interp([0.05, 0.95], np.cumsum(self._weights.sum(axis=1)), self._heights)
        return max(0.0, float(low)), max(0.0, float(high))

    @property
    def loss(self) -> float:
        """How much higher BCubed F can be expected to be at the best threshold."""
        share = self._binned(self._tree.height, stakes(self._tree)) / (2 * self._tree.faces)
        gains = np.cumsum((2 * self._curves - 1) * share, axis=2)
        here = np.abs(self._heights - self.threshold).argmin()
        return float((self._weights * (gains.max(axis=2) - gains[..., here])).sum())
