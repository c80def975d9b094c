"""False alarms and misses of a search, as the gallery grows."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import logit

from bench.arrays import Array
from bench.comparisons.from_faces import Crowd, lower_bounds
from bench.errors import InputError
from bench.ranking.exact.matches import concatenated_ranges
from bench.statistics import nearest
from bench.statistics.nearest import FEWEST_TO_FORECAST, UNKNOWN, Band, Nearest

# The largest gallery that is forecast, as a multiple of the people measured.
FURTHEST = 1000
# Each round enrols other photos of each person. Many people need fewer rounds.
_ROUND_PAIRS = 2 * 10**7


@dataclass(frozen=True)
class Check:
    """Forecasts from each tenth of the people, beside what was measured on them all.

    Attributes:
        forecast: The medians of the ten estimates, and of their bands' edges.
        covered: How many of the ten bands hold the measured value.
        passed: The median's odds are within a factor of two of the measured interval's.
    """

    people: int
    gallery_size: int
    measured: float
    forecast: Band
    covered: int
    passed: bool


def stand_ins(photos: Array, enrolled: int) -> float:
    """How many people with these photos make up for one who enrols so many.

    Other people's photos take the place of those that are lacking, which can only add false alarms.
    """
    return enrolled / float(np.minimum(photos, enrolled).mean())


@dataclass(frozen=True, eq=False)
class Gallery:
    """Each person searches for themselves, and as a stranger, among all the others.

    Each enrols ``photos`` photos, of which the nearest counts.
    """

    crowd: Crowd
    photos: int
    confidence: float
    seed: int
    rounds: int = 5
    # By threshold: how much farther other people are than one's own photos.
    _margins: dict[float, Nearest] = field(default_factory=dict, init=False)

    @cached_property
    def _stand_ins(self) -> float:
        return stand_ins(self.crowd.photos, self.photos)

    @property
    def measured_up_to(self) -> int:
        return max(int((self.crowd.people - 1) / self._stand_ins), 1)

    @property
    def largest(self) -> int:
        people = self.crowd.people
        most = FURTHEST * people if people >= FEWEST_TO_FORECAST else people - 1
        return int(most / self._stand_ins)

    def fpir(self, threshold: float, size: int) -> Band:
        return self._strangers.rate(float(self._scaled(threshold)), self.others(size))

    def fnir(self, threshold: float, size: int) -> Band:
        """An enrolled person is not named: their photos are too far, or someone else is nearer."""
        if not (own := self._searches[0]).size:
            return UNKNOWN
        refused = nearest.mean_and_band(np.mean(own > threshold, axis=0), self.confidence)
        outranked = self._outranked(threshold, size)
        outranked = Band(0, 0, 1) if math.isnan(outranked.estimate) else outranked
        return Band(*(refused + (1 - refused) * outranked).tolist())

    def rank1(self, size: int) -> Band:
        wrong = self._outranked(np.inf, size)
        return Band(1 - wrong.estimate, 1 - wrong.high, 1 - wrong.low)

    def first_beyond(self, fpir: float, size: int) -> float:
        """The lowest threshold at which the band passes ``fpir``; -inf if it always does."""
        found = self._strangers.first_beyond(fpir, self.others(size))
        if self._floor is None or np.isinf(found):
            return found
        return float(np.exp(found)) if found > np.log(self._floor) else 0.0

    def checks(self, threshold: float) -> dict[str, Check]:
        """By measure. Empty if a tenth is too few people to forecast from."""
        crowd, size = self.crowd, self.measured_up_to
        if (each := crowd.people // 10) < FEWEST_TO_FORECAST:
            return {}
        tenth = np.random.default_rng(self.seed).permutation(crowd.people)[crowd.person] % 10
        parts = [self, *(replace(self, crowd=crowd.only(tenth == n), rounds=1) for n in range(10))]
        bands = {
            "fpir": np.array([part.fpir(threshold, size) for part in parts]),
            "rank1": np.array([part.rank1(size) for part in parts]),
        }
        checks = {}
        for name, ((measured, *edges), *forecasts) in bands.items():
            if np.isfinite(forecasts).all():
                covered = sum(bool(low <= measured <= high) for _, low, high in forecasts)
                middle = Band(*np.median(forecasts, axis=0).tolist())
                low, high = logit(edges) + np.log([0.5, 2])
                passed = bool(low <= logit(middle.estimate) <= high)
                checks[name] = Check(each, size, float(measured), middle, covered, passed)
        return checks

    def others(self, size: int, own: int = 0) -> int:
        """How many of the crowd stand for a gallery of this size, less the seeker's ``own``."""
        if not 1 <= size <= self.largest or size != int(size):
            raise InputError(
                f"From {self.crowd.people:,} people, the gallery size must be a whole number from "
                f"1 to {self.largest:,}. A forecast needs {FEWEST_TO_FORECAST} people, and reaches "
                f"{FURTHEST:,} times their number."
            )
        return math.ceil((size - own) * self._stand_ins - 1e-9)

    def _outranked(self, threshold: float, size: int) -> Band:
        """Of the searches whose own photos are near enough. Unknown if there are too few."""
        if threshold not in self._margins:
            own, mated = self._searches[0], self.crowd.photos > self.photos
            gaps = self._strangers.distances[:, mated] - self._scaled(own[..., None])
            gaps = gaps if threshold == np.inf else gaps[:1, own[0] <= threshold]
            self._margins[threshold] = replace(self._strangers, distances=gaps)
        margins, rivals = self._margins[threshold], self.others(size, own=1)
        if margins.distances.shape[1] < (1 if rivals <= margins.others else FEWEST_TO_FORECAST):
            return UNKNOWN
        return margins.rate(0.0, rivals) if rivals else Band(0.0, 0.0, 0.0)

    @cached_property
    def _strangers(self) -> Nearest:
        return Nearest(self._scaled(self._searches[1]), self.crowd.people - 1, self.confidence)

    @cached_property
    def _floor(self) -> float | None:
        """Stands in for 0 among logarithms. None if some distances are negative."""
        every = np.append(*self._searches)
        return float(every[every > 0].min()) / 2 if every.min() >= 0 < every.max() else None

    def _scaled(self, distances: Array | float) -> Array:
        """Logarithms, on which a distance and its square give the same advice."""
        if self._floor is None:
            return np.asarray(distances)
        return np.where(np.less(distances, 0), -np.inf, np.log(np.maximum(distances, self._floor)))

    @cached_property
    def _searches(self) -> tuple[Array, Array]:
        """By round: the distance to one's own photos, for those who have one to spare; and
        everyone's distances to the others, at the ranks that are kept."""
        crowd, rng = self.crowd, np.random.default_rng(self.seed)
        rounds = np.clip(_ROUND_PAIRS // crowd.people**2, 1, min(self.rounds, crowd.photos.max()))
        shuffled = np.lexsort((rng.random(len(crowd.person)), crowd.person))
        own, wrong = zip(*(self._round(shuffled, turn) for turn in range(rounds)), strict=True)
        return np.array(own)[:, crowd.photos > self.photos], np.array(wrong)

    def _round(self, shuffled: Array, turn: int) -> tuple[Array, Array]:
        crowd, ranks = self.crowd, nearest.kept_ranks(self.crowd.people - 1)
        counts = np.minimum(crowd.photos, self.photos)
        person, firsts = np.repeat(np.arange(crowd.people), counts), np.cumsum(counts) - counts
        places = concatenated_ranges(np.full(crowd.people, turn), counts) % crowd.photos[person]
        enrolled = shuffled[crowd.starts[person] + places]
        asking = shuffled[crowd.starts + (turn + self.photos) % crowd.photos]
        gallery = crowd.vectors[enrolled]

        def others(rows: slice) -> Array:
            block, gain = lower_bounds(crowd.distance, crowd.vectors[asking[rows]], gallery)
            block = np.minimum.reduceat(block, firsts, axis=1) if self.photos > 1 else block
            np.fill_diagonal(block[:, rows], np.inf)
            block.sort(axis=1)
            return block[:, ranks - 1].astype(float) / gain

        own = np.minimum.reduceat(crowd.between(asking[person], enrolled), firsts)
        return own, crowd.finish(crowd.in_blocks(others, crowd.people))
