"""Whether a saved threshold keeps its promise on new data."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bench.advice.choosing_people import MAX_CLOSE_PAIRS
from bench.advice.gallery import Gallery
from bench.advice.target import Target
from bench.advice.thresholds import errors_of, exceeding
from bench.comparisons.from_faces import Crowd
from bench.comparisons.listed import Comparisons
from bench.errors import Caution, DataCaution
from bench.statistics.nearest import Band
from bench.statistics.wording import band_text, rate_text

_NAMES = {
    "fmr": "False matches",
    "fpir": "False alarms",
    "fnmr": "Misses",
    "too_poor": "Faces too poor to judge",
}
# The last two were never promised, and other photos have other rates: so many more are let pass.
_MORE_MISSES = 0.05


class Rate(NamedTuple):
    """An error rate on the new data, with its interval by person, and the most that it may be."""

    estimate: float
    low: float
    high: float
    allowed: float


@dataclass(frozen=True, eq=False)
class Checked:
    """A saved threshold on new data. Made by ``bench.check``.

    Attributes:
        holds: True if it is shown to hold, False if it is shown not to, and else None.
        answer: The same, in a sentence.
        rates: Under ``fmr``, ``fpir``, ``fnmr`` and ``too_poor``, those that were calibrated and
            could be measured: each has an ``estimate``, ``low``, ``high`` and what is ``allowed``.
        findings: Those rates, in sentences.
    """

    holds: bool | None
    answer: str
    rates: dict[str, Rate] = field(repr=False)
    findings: list[str] = field(repr=False)
    cautions: list[Caution] = field(repr=False)


def checked(
    source: Crowd | Comparisons,
    limit: float,
    target: Target,
    before: dict[str, Band],
    too_poor: Band,
    fnmr: float | None,
    seed: int,
) -> Checked:
    """``limit`` is the threshold as a distance, and ``fnmr`` the misses that are let pass.

    ``before`` has the calibration's ``fnmr`` and ``too_poor``.
    """
    level, said, rates = target.confidence, dict.fromkeys(_NAMES, "pairs of two people"), {}
    errors, groups = errors_of(_thinned(source, limit, seed), target.pair_rate, level, limit)
    if target.fmr is not None:
        rates["fmr"] = Rate(*errors.fmr(limit), target.fmr)
    if target.fpir is not None and target.gallery_size and isinstance(source, Crowd):
        gallery = Gallery(source, target.photos_enrolled, level, seed)
        size = min(target.gallery_size, gallery.measured_up_to)
        estimate, low, high = gallery.fpir(limit, size)
        # A smaller gallery can show that there are too many, but never that there are few enough.
        high = high if size == target.gallery_size else 1.0
        rates["fpir"] = Rate(estimate, low, high, target.fpir)
        said["fpir"] = f"strangers, in a {target.enrolled(size)}"
    promises = [*rates.values()]
    costs = {"fnmr": errors.fnmr(limit), "too_poor": too_poor}
    for name, among in (("fnmr", "pairs of one person's photos"), ("too_poor", "faces")):
        allowed = before[name].high + min(_MORE_MISSES, (1 - before[name].high) / 2)
        if not math.isnan(costs[name].estimate):
            rates[name] = Rate(*costs[name], allowed if fnmr is None or name != "fnmr" else fnmr)
            said[name] = f"{among}; at calibration, {band_text(*before[name]) or 'unknown'}"
    findings = [
        f"{_NAMES[name]}: {band_text(*rate[:3])} of the {said[name]}."
        + (f" Allowed: {rate_text(rate.allowed, 3)}." if rate.allowed >= 0 else "")
        for name, rate in rates.items()
    ]
    findings += ["Misses: unknown, since nobody has two photos."] * ("fnmr" not in rates)
    cautions: list[Caution] = [
        DataCaution(f"Within {name}, false matches are {band_text(*groups[name].fmr(limit))}.")
        for name in exceeding(groups, limit, target.fmr or 1)
    ]
    if broken := [_NAMES[name].lower() for name, rate in rates.items() if rate.low > rate.allowed]:
        answer = f"The threshold does not hold: there are too many {' and '.join(broken)}."
        return Checked(False, f"{answer} Calibrate again.", rates, findings, cautions)
    if all(rate.high <= rate.allowed for rate in promises):
        return Checked(True, f"The threshold holds, for {target}.", rates, findings, cautions)
    answer = "The data is too small to tell: the threshold is shown neither to hold nor to fail."
    if isinstance(source, Crowd) and source.people < (needed := target.fewest_people()):
        answer += f" To show that it holds takes {needed:,} people or more, not {source.people:,}."
    return Checked(None, answer, rates, findings, cautions)


def _thinned(source: Crowd | Comparisons, limit: float, seed: int) -> Crowd | Comparisons:
    """With so few people that their false matches fit in memory, however badly the limit fails."""
    if not isinstance(source, Crowd):
        return source
    matches = np.mean(source.finish(source.sample()) <= limit) * len(source.person) ** 2 / 2
    people = max(2, source.people * math.sqrt(MAX_CLOSE_PAIRS / max(matches, MAX_CLOSE_PAIRS)))
    turn = np.random.default_rng(seed).permutation(source.people)
    return source.only(turn[source.person] < people)
