"""A cell's scores with their 95 % intervals, from how much each person sways them.

This is the jackknife over identities in its linear form, so it needs no random numbers.
docs/reference/measures.md gives the method, and how often it covers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bench.arrays import Array
from bench.statistics.query_scores import QueryScores

ALPHA = 0.05
# With fewer people than this, faces are resampled instead.
MIN_PEOPLE = 5
# How much of a query's loss is charged to the nearest wrong person, at a score of 1.
_BLAME = 0.5
# Near 0 or 1 a sample hardly shows how errors cluster by person. This correlation between
# one person's photos is then assumed, with the weight of this many people wholly in error.
_PRIOR_CORRELATION = 0.25
_PRIOR_WEIGHT = 0.15

Resampled = Literal["people", "faces", "pairs"]


@dataclass(frozen=True, eq=False)
class Estimate:
    """``m`` scores, averaged over trials, and what each of ``u`` people (or faces) adds to them.

    Attributes:
        influence: ``(m, u)`` how far each score would fall without each unit.
        seed_variance: ``(m,)`` the variance that the choice of seeds adds.
        units: ``(u,)`` the people's codes, or the faces' rows, ascending.
        weights: ``(u,)`` each unit's share of the scores.
        photos: ``(u,)`` its distinct scored faces; in a score file, its genuine pairs.
        people: How many people have a scored query.
        thresholds, limits: The means of the trials' own.
    """

    names: tuple[str, ...]
    values: Array
    influence: Array
    seed_variance: Array
    units: Array
    weights: Array
    photos: Array
    people: int
    resampled: Resampled
    thresholds: dict[str, float]
    limits: dict[str, Array] = field(default_factory=dict)

    @property
    def effective_units(self) -> float:
        """As many equal units as would be this informative; fewer when a few dominate."""
        return float(1 / np.sum(self.weights**2))

    @property
    def freedom(self) -> float:
        return max(self.effective_units - 1, 1.0)

    def of(self, name: str) -> "Estimate":
        """Of this measure alone."""
        row, parts = [self.names.index(name)], ("values", "influence", "seed_variance")
        return replace(self, names=(name,), **{part: getattr(self, part)[row] for part in parts})

    def intervals(self) -> tuple[Array, Array]:
        """Wilson's interval for as many independent queries as the variance is worth."""
        score, units = np.clip(self.values, 0, 1), self.effective_units
        variance = np.sum(self.influence**2, axis=1) + self.seed_variance
        independent = self.resampled == "pairs"
        correlation = 0.0 if independent else _PRIOR_CORRELATION
        within = correlation + (1 - correlation) / np.maximum(self.photos, 1)
        prior = _PRIOR_WEIGHT / (self.photos.sum() if independent else units)
        size = (score * (1 - score) + prior) / (variance + prior * np.sum(self.weights**2 * within))
        pull = stdtrit(self.freedom, 1 - ALPHA / 2) ** 2 / size
        centre = (score + pull / 2) / (1 + pull)
        half = np.sqrt(pull * score * (1 - score) + pull**2 / 4) / (1 + pull)
        least, most = np.clip([self.limits.get(name, (0, 1)) for name in self.names], 0, 1).T
        return np.clip(centre - half, least, score), np.clip(centre + half, score, most)


def estimate(
    trials: Sequence[QueryScores],
    splits: Sequence[int],
    person: Array,
    resampled: Resampled | None = None,
) -> Estimate:
    """Pool trials by person. Trials with the same entry in ``splits`` differ only in seed."""
    means, read_at = np.array([trial.means() for trial in trials]), trials[0].thresholds
    values = means.mean(axis=0)
    faces = np.concatenate([trial.faces for trial in trials])
    weights = np.concatenate([t.weights / t.weights.sum() for t in trials]) / len(trials)
    scored = np.unique(faces[weights > 0])
    people = len(np.unique(person[scored]))
    alarms = [trial.false_alarms for trial in trials if trial.false_alarms is not None]
    # False alarms are only ever counted by person.
    resampled = resampled or ("people" if people >= MIN_PEOPLE or alarms else "faces")
    if resampled == "people":
        faces, scored = person[faces], person[scored]
    units, unit = np.unique(faces, return_inverse=True)
    shares = np.bincount(unit, weights)

    sways = [trial.sway for trial in trials if trial.sway is not None and resampled == "people"]
    query_values = np.hstack(sways or [trial.values for trial in trials])
    influence = _deviations(query_values * weights, unit, shares)
    rivals = [trial.rivals for trial in trials if trial.rivals is not None]
    if resampled == "faces":
        # A face also sways other faces' scores. Where the nearest faces decide, errors come in
        # mutual pairs; where every match counts, it sways theirs as much as they sway its own.
        nearest = [name.startswith(("rank", "accuracy")) for name in trials[0].names]
        influence *= np.where(nearest, np.sqrt(2), 2)[:, None]
    elif rivals:
        rival = np.concatenate(rivals)
        # Confusion is mostly mutual, so the query's own person stands in for an unknown rival.
        culprit = np.where(rival < 0, unit, pd.Index(units).get_indexer(rival))
        harm = _deviations((1 - query_values) * weights, culprit, shares)
        influence -= _BLAME * values[:, None] * harm
    if alarms:  # a person also sways the scores by raising false alarms, which move the threshold
        attempts = np.concatenate([side.shares for side in alarms]) / len(alarms)
        rates = np.hstack([side.rates for side in alarms])
        raised = _deviations(rates * attempts, unit, np.bincount(unit, attempts) / attempts.sum())
        own_gain, gain = np.mean([(side.own_gain, side.gain) for side in alarms], axis=0)
        influence = own_gain[:, None] * influence + gain[:, None] * raised

    photos = np.bincount(np.searchsorted(units, scored), minlength=len(units))
    if trials[0].stands_for != "face":
        photos = np.bincount(unit, trials[0].weights)
    if trials[0].stands_for == "block":
        people, resampled = 0, "pairs"
    limited = [name for name in trials[0].limits if all(name in t.limits for t in trials)]
    return Estimate(
        names=trials[0].names,
        values=values,
        influence=influence,
        seed_variance=_seed_variance(means, np.asarray(splits)),
        units=units,
        weights=shares,
        photos=photos,
        people=people,
        resampled=resampled,
        thresholds={n: sum(t.thresholds[n] for t in trials) / len(trials) for n in read_at},
        limits={name: np.mean([t.limits[name] for t in trials], axis=0) for name in limited},
    )


def _deviations(amounts: Array, unit: Array, shares: Array) -> Array:
    """For each row, how far each unit's total lies from its share of the whole; -1 is no unit."""
    totals = np.array([np.bincount(unit + 1, row, len(shares) + 1)[1:] for row in amounts])
    # A unit pulls the mean towards itself, which hides that much of its own deviation.
    visible = np.sqrt(np.maximum(1 - shares, 1e-9))
    return (totals - totals.sum(axis=1, keepdims=True) * shares) / visible


def _seed_variance(means: Array, splits: Array) -> Array:
    variance = np.zeros(means.shape[1])
    for split in set(splits.tolist()):
        repeats = means[splits == split]
        if len(repeats) > 1:
            variance += len(repeats) * repeats.var(axis=0, ddof=1) / len(means) ** 2
    return variance
