"""A threshold that keeps its promise on new people, and what it costs."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from bench.advice.gallery import Check, Gallery
from bench.advice.target import Target
from bench.advice.thresholds import errors_of, exceeding, just_under
from bench.comparisons.from_faces import Crowd
from bench.comparisons.listed import Comparisons
from bench.errors import Caution, DataCaution, InputError, MethodCaution, SampleCaution
from bench.pipeline.pipeline import Pipeline
from bench.pipeline.threshold import Threshold
from bench.results.scores import banded
from bench.statistics.nearest import UNKNOWN, Band
from bench.statistics.wording import band_text, rate_text

_CURVE_POINTS = 60
_ROUND_SIZES = [digit * 10**power for power in range(10) for digit in (1, 2, 3, 5, 7)]
# A forecast can be checked on the data up to this multiple of what was measured.
_CHECKED = 10


class Calibration:
    """A threshold for people who were not in the data. Made by ``bench.calibrate``.

    Rates are means over people, so someone with many photos counts no more than anyone else.

    Attributes:
        threshold: A distance at or under it is a match; so is a similarity at or over it.
        set_by: The target that set it: ``"fmr"`` or ``"fpir"``.
        fmr: The false match rate there, on the people measured.
        fmr_high: The bound on that rate for new people.
        fnmr: The share of a person's own pairs of photos that it misses; NaN if there are none.
        fnmr_low: With ``fnmr_high``, its interval.
        too_poor: With ``discard``, the share of faces that are turned away, and its interval.
        people: How many people it was measured on; 0 for scores that name nobody.
        pipeline: The fitted pipeline with this threshold, or None for scores.
        notes: Who was used for what, and what to beware of.
        cautions: The latter, as the warnings that ``bench.calibrate`` raises.
    """

    def __init__(
        self, source: Crowd | Comparisons, target: Target, pipeline: Pipeline | None, seed: int
    ) -> None:
        self.target, self._gallery, self.faces = target, None, 0
        if isinstance(source, Crowd):
            self._gallery = Gallery(source, target.photos_enrolled, target.level, seed)
            self.faces = len(source.person)
        self._errors, self._groups = errors_of(source, target.pair_rate, target.level)
        pairs = self._errors.pairs
        self.people, self.sign = 0 if pairs.independent else len(pairs.labels), pairs.sign
        passing = "distance at or under" if self.sign > 0 else "score at or over"
        self.direction = f"a {passing} the threshold is a match"
        limit, self.set_by = self._largest_threshold()
        self.threshold = self.sign * limit
        self.fmr, _, self.fmr_high = self._errors.fmr(limit)
        self.fnmr, self.fnmr_low, self.fnmr_high = self._errors.fnmr(limit)
        self.limit = self._with_galleries(limit)
        self.pipeline = pipeline and replace(pipeline, limit=self.limit)
        self.too_poor = UNKNOWN
        self.notes: list[str] = []
        self.cautions = list(self._cautions())

    def __repr__(self) -> str:
        return f"<Calibration: threshold {self.threshold} for {self.target}; FNMR {self.fnmr:.3g}>"

    def set_beside(self, uncut: Crowd | Comparisons) -> None:
        """For facebench's own use: says what the cut-off gains over the ``uncut`` faces."""
        errors, _ = errors_of(uncut, self.target.pair_rate, self.target.level)
        before = errors.fnmr(self.threshold)
        said = f"With no cut-off, this threshold would miss {band_text(*before)} of the pairs"
        if self.fnmr < before.low:
            self.notes.append(f"{said}; with it, {rate_text(self.fnmr, 3)}.")
        else:
            self.cautions.append(MethodCaution(f"{said}, so --discard is not shown to help."))

    def fpir(self, threshold: float | None = None, gallery_size: int | None = None) -> Band:
        """``(estimate, low, high)``: the share of strangers who match someone in a gallery.

        The defaults are the calibrated threshold, and the gallery that was asked for or else the
        largest that was measured. Past that one, this is a forecast.
        """
        return self.gallery.fpir(self._threshold(threshold), self._size(gallery_size))

    def fnir(self, threshold: float | None = None, gallery_size: int | None = None) -> Band:
        """Likewise, the share of searches for an enrolled person that do not name them."""
        return self.gallery.fnir(self._threshold(threshold), self._size(gallery_size))

    def rank1(self, gallery_size: int | None = None) -> Band:
        """Likewise, how often an enrolled person comes first, were there no threshold."""
        return self.gallery.rank1(self._size(gallery_size))

    @cached_property
    def checks(self) -> dict[str, Check]:
        """For ``fpir`` and ``rank1``, forecasts from each tenth of the people against them all."""
        return self._gallery.checks(self.threshold) if self._gallery else {}

    def by_threshold(self) -> pd.DataFrame:
        """Both error rates, for thresholds around the calibrated one."""
        errors, own = self._errors, self.sign * self.threshold
        around = np.linspace(errors.close.min(initial=own), errors.reach, _CURVE_POINTS)[1:-1]
        limits = np.union1d(around, [own])
        rows = [(self.sign * at, *errors.fmr(at)[::2], *errors.fnmr(at)) for at in limits]
        return pd.DataFrame(rows, columns=["threshold", "fmr", "fmr_high", *banded("fnmr")])

    def by_gallery_size(self) -> pd.DataFrame:
        """The three rates above, and the threshold at which ``search`` names people there."""
        measured, each = self.gallery.measured_up_to, self.target.photos_enrolled
        rows = []
        for size in sorted({*self._sizes(100), self._size(None)}):
            rates = *self.fpir(None, size), *self.rank1(size), *self.fnir(None, size)
            naming = self.limit.covering(size, size * each)
            rows.append((size, size > measured, *rates, naming.value if naming else np.nan))
        columns = banded("fpir", "rank1", "fnir")
        return pd.DataFrame(rows, columns=["gallery_size", "forecast", *columns, "naming"])

    def by_group(self) -> pd.DataFrame:
        """Both error rates at the threshold, among the pairs within each group."""
        limit, rows = self.sign * self.threshold, []
        for name, errors in self._groups.items():
            false_matches = errors.fmr(limit, (1 + errors.confidence) / 2)
            rows.append((name, *false_matches, *errors.fnmr(limit)))
        return pd.DataFrame(rows, columns=["group", *banded("fmr", "fnmr")])

    @property
    def gallery(self) -> Gallery:
        if self._gallery is None:
            raise InputError("Listed pairs and scores hold no searches: calibrate on the faces.")
        return self._gallery

    def _threshold(self, given: float | None) -> float:
        if given is not None and math.isnan(given):
            raise InputError("The threshold must be a number.")
        return self.threshold if given is None else given

    def _size(self, size: int | None) -> int:
        return self.target.gallery_size or self.gallery.measured_up_to if size is None else size

    def _sizes(self, multiple: int) -> list[int]:
        measured = self.gallery.measured_up_to
        most = min(multiple * (measured + 1), self.gallery.largest)
        return sorted(size for size in {measured, *_ROUND_SIZES} if size <= most)

    def _largest_threshold(self) -> tuple[float, str]:
        target, errors, limits = self.target, self._errors, {}
        if target.fmr is not None:
            target.check_pairs(errors.running.pairs)
            limits["fmr"] = errors.first_beyond(target.fmr)
        if target.gallery_size is not None:
            self.gallery.others(target.gallery_size)
        if target.fpir is not None:
            limits["fpir"] = self.gallery.first_beyond(target.fpir, self._size(None))
        name = min(limits, key=limits.__getitem__)
        if (limit := self._short_of(limits[name])) is None:
            raise InputError(
                f"No threshold gives {target}: these people are too few, or some cannot be told "
                "apart at all. `bench audit` lists photos that are filed under two names."
            )
        return limit, name

    def _short_of(self, limit: float) -> float | None:
        """None if not even equal faces would match."""
        nearest = self._errors.close.min(initial=self._errors.reach)
        if limit == -np.inf or (limit <= 0 <= nearest and self._gallery):
            return None
        return just_under(limit, min(self._errors.reach - nearest, abs(limit)) or abs(limit))

    def _with_galleries(self, limit: float) -> Threshold:
        """With the stricter thresholds at which larger galleries name few enough strangers."""
        target = self.target
        asked = (target.gallery_size or 0, target.photos_enrolled)
        found = Threshold(limit, str(target), confidence=target.confidence)
        found = found.set_for(target.fmr, target.fpir, *asked)
        rows, each = list(found.galleries), target.photos_enrolled
        sizes = self._sizes(_CHECKED) if self._gallery else []
        for size in (size for size in sizes if not found.covering(size, size * each)):
            stricter = self._short_of(self.gallery.first_beyond(found.fpir, size))
            if stricter is None:
                break
            rows.append((size, each, min(limit, stricter)))
        return replace(found, galleries=tuple(rows))

    def _cautions(self) -> Iterator[Caution]:
        target, limit, size = self.target, self.sign * self.threshold, self.target.gallery_size
        if math.isnan(self.fnmr):
            yield SampleCaution("The misses are unknown: give a second photo of some people.")
        elif self.fnmr > 0.5:
            yield MethodCaution(
                "This threshold misses most pairs of one person's photos. Try a better pipeline, "
                "more people or a looser target, and check that nobody has two names."
            )
        if size and size > self.gallery.measured_up_to:
            check = self.checks.get("fpir") if size <= self._sizes(_CHECKED)[-1] else None
            if not (check and check.passed):
                yield SampleCaution(
                    f"The figures for a gallery of {size:,} are a forecast, which "
                    f"{'fails its check' if check else 'cannot be checked'} on these "
                    f"{self.people:,} people. Calibrate on more people before relying on them."
                )
        promised = max(target.fmr or 0, self.fmr_high)
        if over := exceeding(self._groups, limit, promised):
            yield DataCaution(
                f"Within {', '.join(over[:5])}{' and others' * (len(over) > 5)}, false matches "
                f"exceed {promised:.2g} by more than chance explains. For a threshold that holds "
                "within a group, calibrate on that group alone."
            )
