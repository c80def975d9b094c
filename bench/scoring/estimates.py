"""A cell's scores with their 95 % intervals, from how much each person sways them.

This is the jackknife over identities in its linear form, so it needs no random numbers.
docs/measures.md gives the method and its simulated coverage.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from bench.arrays import Array
from bench.scoring.query_scores import QueryScores

ALPHA = 0.05
# With fewer people than this, faces are resampled instead.
MIN_PEOPLE = 5
# How much of a query's loss is charged to the nearest wrong person, at a score of 1.
_BLAME = 0.6
# Near 0 or 1 a sample hardly shows how errors cluster by person. This correlation between
# one person's photos is then assumed, with the weight of this many people wholly in error.
_PRIOR_CORRELATION = 0.25
_PRIOR_WEIGHT = 0.15


@dataclass(frozen=True, eq=False)
class Estimate:
    """``m`` scores, averaged over trials, and what each of ``u`` people (or faces) adds to them.

    Attributes:
        influence: ``(m, u)`` how far each score would fall without each unit.
        seed_variance: ``(m,)`` the variance that the choice of seeds adds.
        weights: ``(u,)`` each unit's share of the scores.
        photos: ``(u,)`` its distinct scored faces.
        people: How many people have a scored query.
    """

    names: tuple[str, ...]
    values: Array
    influence: Array
    seed_variance: Array
    weights: Array
    photos: Array
    people: int
    resampled: Literal["people", "faces"]

    @property
    def effective_units(self) -> float:
        """As many equal units as would be this informative; fewer when a few dominate."""
        return float(1 / np.sum(self.weights**2))

    @property
    def freedom(self) -> float:
        return max(self.effective_units - 1, 1.0)

    def intervals(self) -> tuple[Array, Array]:
        """Wilson's interval for as many independent queries as the variance is worth."""
        score, units = np.clip(self.values, 0, 1), self.effective_units
        variance = np.sum(self.influence**2, axis=1) + self.seed_variance
        within = _PRIOR_CORRELATION + (1 - _PRIOR_CORRELATION) / np.maximum(self.photos, 1)
        prior = _PRIOR_WEIGHT / units
        size = (score * (1 - score) + prior) / (variance + prior * np.sum(self.weights**2 * within))
        pull = stdtrit(self.freedom, 1 - ALPHA / 2) ** 2 / size
        centre = (score + pull / 2) / (1 + pull)
        half = np.sqrt(pull * score * (1 - score) + pull**2 / 4) / (1 + pull)
        return np.clip(centre - half, 0, score), np.clip(centre + half, score, 1)


def estimate(trials: Sequence[QueryScores], splits: Sequence[int], person: Array) -> Estimate:
    """Pool trials by person. Trials with the same entry in ``splits`` differ only in seed."""
    means = np.array([trial.means() for trial in trials])
    values = means.mean(axis=0)
    faces = np.concatenate([trial.faces for trial in trials])
    weights = np.concatenate([t.weights / t.weights.sum() for t in trials]) / len(trials)
    scored = np.unique(faces[weights > 0])
    people = len(np.unique(person[scored]))
    by_person = people >= MIN_PEOPLE
    units, unit = np.unique(person[faces] if by_person else faces, return_inverse=True)
    shares = np.bincount(unit, weights)

    def per_unit(amounts: Array, where: Array = unit) -> Array:
        return np.array([np.bincount(where, row, len(units) + 1)[:-1] for row in amounts])

    def centred(totals: Array, portions: Array) -> Array:
        return totals - totals.sum(axis=1, keepdims=True) * portions / portions.sum()

    query_values = np.hstack([trial.values for trial in trials])
    influence = centred(per_unit(query_values * weights), shares)
    if not by_person:
        # A face is also other faces' neighbour, or the other half of their pairs.
        influence *= 2 if trials[0].rivals is None else np.sqrt(2)
    elif trials[0].rivals is not None:
        rivals = np.concatenate([trial.rivals for trial in trials])
        # Confusion is mostly mutual, so the query's own person stands in for an unknown rival.
        culprit = np.where(rivals < 0, unit, _positions(units, rivals))
        harm = per_unit((1 - query_values) * weights, culprit)
        influence -= _BLAME * values[:, None] * centred(harm, shares)
    influence *= _leverage(shares)

    alarms = [trial.false_alarms for trial in trials if trial.false_alarms is not None]
    if alarms:
        attempts = np.concatenate([side.shares for side in alarms]) / len(trials)
        rates = np.hstack([side.rates for side in alarms])
        portions = np.bincount(unit, attempts)
        raised = centred(per_unit(rates * attempts), portions)
        raised *= _leverage(portions / portions.sum())
        influence *= np.mean([side.own_gain for side in alarms], axis=0)[:, None]
        influence += np.mean([side.gain for side in alarms], axis=0)[:, None] * raised

    photos = np.bincount(
        np.searchsorted(units, person[scored] if by_person else scored), minlength=len(units)
    )
    return Estimate(
        trials[0].names,
        values,
        influence,
        _seed_variance(means, np.asarray(splits)),
        shares,
        photos,
        people,
        "people" if by_person else "faces",
    )


def _positions(units: Array, wanted: Array) -> Array:
    """Where each is among ``units``, or one past the end."""
    position = np.searchsorted(units, wanted)
    return np.where(np.append(units, -1)[position] == wanted, position, len(units))


def _leverage(shares: Array) -> Array:
    # A unit pulls the mean towards itself, which hides that much of its own deviation.
    return 1 / np.sqrt(np.maximum(1 - shares, 1e-9))


def _seed_variance(means: Array, splits: Array) -> Array:
    variance = np.zeros(means.shape[1])
    for split in set(splits.tolist()):
        repeats = means[splits == split]
        if len(repeats) > 1:
            variance += len(repeats) * repeats.var(axis=0, ddof=1) / len(means) ** 2
    return variance
