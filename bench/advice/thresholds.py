"""False matches and misses at any threshold. Every person counts alike, whatever their photos."""

import bisect

import numpy as np

from bench.arrays import Array
from bench.comparisons.from_faces import Crowd
from bench.comparisons.listed import Comparisons
from bench.statistics.nearest import UNKNOWN, Band, mean_and_band
from bench.statistics.pair_rates import RunningRate

# For its curve, the false match rate is followed so many times past the target, or so many pairs.
_REACH, _FEWEST_PAIRS = 3, 40


class Errors:
    """Both error rates of some comparisons, at the thresholds under ``reach``."""

    def __init__(self, pairs: Comparisons, reach: float, confidence: float) -> None:
        self.pairs, self.reach, self.confidence = pairs, reach, confidence
        distances = pairs.impostors.distances
        near = np.flatnonzero(distances < reach)
        near = near[np.argsort(distances[near])]
        self.close = distances[near]  # of the impostor pairs under ``reach``, ascending
        self.running = RunningRate(*_weighed(pairs, near))
        # A pair of one person that could not be compared is a miss.
        sides = [pairs.genuine, *pairs.failed[:1]]
        self._genuine = np.concatenate([side.distances for side in sides])
        owners = np.concatenate([side.owners[0] for side in sides])
        owners = np.arange(len(owners)) if pairs.independent else owners
        _, self._owner, self._attempts = np.unique(owners, return_inverse=True, return_counts=True)

    def fmr(self, threshold: float, confidence: float | None = None) -> Band:
        """With a bound on either side, each at the confidence."""
        if threshold >= self.reach or not self.running.pairs:
            return UNKNOWN
        events = bisect.bisect(self.close, threshold)
        return self.running.band(confidence or self.confidence, events)

    def fnmr(self, threshold: float) -> Band:
        if not len(self._owner):
            return UNKNOWN
        shares = np.bincount(self._owner, ~(self._genuine <= threshold)) / self._attempts
        return Band(*mean_and_band(shares, self.confidence).tolist())

    def first_beyond(self, fmr: float) -> float:
        """The distance of the false match that takes the bound past ``fmr``."""
        events, band = range(1, len(self.close) + 1), self.running.band
        allowed = bisect.bisect(events, fmr, key=lambda count: band(self.confidence, count).high)
        return float(np.append(self.close, self.reach)[allowed])


def errors_of(
    source: Crowd | Comparisons, rate: float, confidence: float, past: float = -np.inf
) -> tuple[Errors, dict[str, Errors]]:
    """Around this false match rate: of all pairs, and by group of the pairs within it.

    They reach ``past`` that threshold, however many false matches it has.
    """
    some = source.sample() if isinstance(source, Crowd) else source.impostors.distances
    place = min(max(int(_REACH * rate * len(some)), _FEWEST_PAIRS), len(some) - 1)
    distances = source.finish(some) if isinstance(source, Crowd) else some
    place = max(place, int(np.sum(distances <= past)))
    reach = limit = float(np.partition(some, place)[place]) if place < len(some) else np.inf
    if isinstance(source, Crowd):
        whole, names = source.all_pairs(limit), np.unique(source.group)
        reach = float(source.finish(np.array(limit))) if limit < np.inf else limit
        parts = {n: source.only(source.group == n).all_pairs(limit) for n in names if n}
    else:
        whole, names = source, np.array([]) if source.groups is None else source.groups
        parts = {name: source.in_group(code) for code, name in enumerate(names) if name}
    groups = {str(name): Errors(part, reach, confidence) for name, part in parts.items()}
    return Errors(whole, reach, confidence), groups


def exceeding(groups: dict[str, Errors], limit: float, fmr: float) -> list[str]:
    """The groups whose false matches are shown to exceed this rate, allowing for their number."""
    return [
        name
        for name, one in groups.items()
        if one.fmr(limit, 1 - (1 - one.confidence) / len(groups)).low > fmr
    ]


def _weighed(pairs: Comparisons, near: Array) -> tuple[Array, Array, Array, Array]:
    """The two people of these impostor pairs; each pair's share of all the pairs between those
    two; and for every person, with how many others they are compared."""
    owners, people = pairs.impostors.owners, len(pairs.labels)
    if pairs.independent:
        return 2 * near, 2 * near + 1, np.ones(len(near)), np.ones(2 * len(owners[0]), np.int8)
    first, second = np.minimum(*owners), np.maximum(*owners)
    if pairs.photos is not None:
        counts, met = pairs.photos[first] * pairs.photos[second], np.full(people, people - 1)
    else:
        couples, couple = np.unique(first.astype(np.int64) * people + second, return_inverse=True)
        counts = np.bincount(couple)[couple]
        met = np.bincount(np.concatenate(np.divmod(couples, people)))
    return first[near], second[near], 1 / counts[near], met


def just_under(distance: float, spread: float) -> float:
    """A short number a little below ``distance``: what is printed is what is stored."""
    if not 0 < spread < np.inf:
        return float(np.nextafter(distance, -np.inf))
    digits = 3 - int(np.floor(np.log10(spread)))
    step = 10.0**-digits
    short = round(float(np.floor(distance / step - 0.01)) * step, digits)
    return min(short, float(np.nextafter(distance, -np.inf)))
