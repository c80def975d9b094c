"""A threshold that keeps its promise on new people, and what it costs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bench.advice.distances import Crowd
from bench.advice.gallery import FURTHEST, Check, Gallery
from bench.advice.thresholds import FalseMatches, Misses, just_under
from bench.errors import InputError
from bench.pipeline.pipeline import Pipeline
from bench.pipeline.threshold import Threshold
from bench.statistics import nearest, pair_rates
from bench.statistics.nearest import Band

DEFAULT_FMR = 0.001
_CURVE_POINTS = 60


@dataclass(frozen=True)
class Target:
    """What a threshold must hold to: a false match rate, false alarms in a gallery, or both."""

    fmr: float | None
    confidence: float
    gallery_size: int | None
    fpir: float | None

    def __post_init__(self) -> None:
        for flag, rate in (("--fmr", self.fmr), ("--fpir", self.fpir)):
            if rate is not None and not 1e-15 < rate <= 0.5:
                raise InputError(f"{flag} is a share above 0 and up to 0.5: 0.001 is one in 1,000.")
        if not 0.5 <= self.confidence < 1:
            raise InputError("--confidence is a share from 0.5 up to but not 1, such as 0.95.")
        if self.fpir is not None and self.gallery_size is None:
            raise InputError("--fpir needs --gallery-size: the number of people to be enrolled.")
        if self.gallery_size is not None and not self.gallery_size >= 1:
            raise InputError("--gallery-size must be at least 1.")

    def __str__(self) -> str:
        goals = [] if self.fmr is None else [f"a false match rate of at most {self.fmr:g}"]
        if self.fpir is not None:
            enrolled = f"a gallery of {self.gallery_size:,}"
            goals.append(f"a false alarm rate of at most {self.fpir:g} in {enrolled}")
        return f"{' and '.join(goals)}, at {self.confidence * 100:g} % confidence"

    @property
    def pair_rate(self) -> float:
        """About the false match rate that matters."""
        return self.fmr or max(DEFAULT_FMR, (self.fpir or 0) / (self.gallery_size or 1))

    @property
    def fewest_people(self) -> int:
        """Enough to meet the target if no two of them match."""
        needed = [2]
        if self.fmr is not None:
            needed.append(pair_rates.people_needed(self.fmr, self.confidence))
        if self.fpir is not None and self.gallery_size is not None:
            size = self.gallery_size
            forecast = max(nearest.FEWEST_TO_FORECAST, math.ceil(size / FURTHEST))
            needed += (
                nearest.people_needed(self.fpir, size, self.confidence),
                min(size + 1, forecast),
            )
        return max(needed)


class Calibration:
    """A threshold for people who were not in the data. Made by ``bench.calibrate``.

    Rates are means over people, so someone with many photos counts no more than anyone else.

    Attributes:
        threshold: A distance at or under it is a match.
        fmr: The false match rate there, on the people measured.
        fmr_high: The bound on that rate for new people.
        fnmr: The share of a person's own pairs of photos that it misses; NaN if there are none.
        fnmr_low: With ``fnmr_high``, its interval.
        people: How many people it was measured on.
        pipeline: The fitted pipeline with this threshold; ``pipeline.save(path)`` stores it.
        notes: Who was used for what, and what to beware of.
    """

    def __init__(
        self, matcher: Pipeline, crowd: Crowd, target: Target, seed: int, notes: list[str]
    ) -> None:
        self.target, self.people, self.faces = target, crowd.people, len(crowd.person)
        self._gallery = Gallery(crowd, target.confidence, seed)
        if target.gallery_size is not None:
            self._gallery.check_size(target.gallery_size)
        self._false_matches = FalseMatches.of(crowd, target.pair_rate, target.confidence)
        self._misses = Misses.of(crowd, target.confidence)
        self.threshold = self._largest_threshold()
        self.fmr, self.fmr_high = self._false_matches.rate(self.threshold)
        self.fnmr, self.fnmr_low, self.fnmr_high = self._misses.rate(self.threshold)
        sized = (
            ((target.gallery_size, 1, self.threshold),)
            if target.fpir and target.gallery_size
            else ()
        )
        limit = Threshold(self.threshold, str(target), sized)
        self.pipeline = replace(matcher, limit=limit)
        self.notes = [*notes, *self._cautions()]

    def __repr__(self) -> str:
        return f"<Calibration: threshold {self.threshold} for {self.target}; FNMR {self.fnmr:.3g}>"

    def fpir(self, threshold: float | None = None, gallery_size: int | None = None) -> Band:
        """``(estimate, low, high)``: the share of strangers who match someone in a gallery.

        One photo of each person is enrolled. From ``people`` on, this is a forecast. The defaults
        are the calibrated threshold, and the gallery that was asked for or else the one measured.
        """
        threshold = self.threshold if threshold is None else threshold
        if math.isnan(threshold):
            raise InputError("The threshold must be a number.")
        return self._gallery.fpir(threshold, self._size(gallery_size))

    def rank1(self, gallery_size: int | None = None) -> Band:
        """``(estimate, low, high)``: how often an enrolled person's own photo comes first."""
        return self._gallery.rank1(self._size(gallery_size))

    @cached_property
    def checks(self) -> dict[str, Check]:
        """For ``fpir`` and ``rank1``, forecasts from each tenth of the people against them all."""
        return self._gallery.checks(self.threshold)

    def by_threshold(self) -> pd.DataFrame:
        """Both error rates, for thresholds around the calibrated one."""
        close = self._false_matches.distances
        around = np.linspace(min(close[0], self.threshold), close[-1], _CURVE_POINTS)[:-1]
        rows = [
            (threshold, *self._false_matches.rate(threshold), *self._misses.rate(threshold))
            for threshold in np.union1d(around, [self.threshold])
        ]
        columns = ["threshold", "fmr", "fmr_high", "fnmr", "fnmr_low", "fnmr_high"]
        return pd.DataFrame(rows, columns=columns)

    def by_gallery_size(self) -> pd.DataFrame:
        """False alarms at the threshold, and rank-1, from one person to a hundredfold forecast."""
        measured, asked = self._gallery.measured_up_to, self._size(None)
        largest = min(max(100 * self.people, asked), self._gallery.largest)
        rounded = [digit * 10**power for power in range(10) for digit in (1, 2, 3, 5, 7)]
        sizes = sorted({measured, asked, *(size for size in rounded if size <= largest)})
        rows = [(n, n > measured, *self.fpir(gallery_size=n), *self.rank1(n)) for n in sizes]
        rates = [name + end for name in ("fpir", "rank1") for end in ("", "_low", "_high")]
        return pd.DataFrame(rows, columns=["gallery_size", "forecast", *rates])

    def _size(self, size: int | None) -> int:
        return self.target.gallery_size or self._gallery.measured_up_to if size is None else size

    def _largest_threshold(self) -> float:
        target, close = self.target, self._false_matches.distances
        limits = [] if target.fmr is None else [self._false_matches.first_beyond(target.fmr)]
        if target.fpir is not None:
            limits.append(self._gallery.first_beyond(target.fpir, self._size(None)))
        limit = min(limits)
        if limit <= 0 <= close[0]:
            raise InputError(
                f"No threshold gives {target}: the pipeline cannot tell some of these people "
                "apart at all. `bench audit` lists photos that are filed under two names."
            )
        return just_under(limit, min(close[-1] - close[0], abs(limit)) or abs(limit))

    def _cautions(self) -> list[str]:
        cautions = []
        if math.isnan(self.fnmr):
            cautions.append("Nobody has a second photo, so the misses could not be measured.")
        elif self.fnmr > 0.5:
            cautions.append(
                "This threshold misses most true matches. A better pipeline, more people or a "
                "looser target would help; so would `bench audit`, if someone has two names."
            )
        if self._size(None) > 10 * self.people:
            cautions.append(
                f"A gallery of {self._size(None):,} is over ten times the people measured, which "
                "is further than the forecast can be checked on this data."
            )
        return cautions
