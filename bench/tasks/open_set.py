"""Open-set identification: naming enrolled people while turning strangers away."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.protocols.groups import joined_keys, stored_groupings
from bench.statistics.query_scores import FalseAlarms, QueryScores
from bench.statistics.staircase import allowed_false_alarms, is_measurable, lowest_rate, slope_at
from bench.tasks.cases import Cases
from bench.tasks.ranked import CMC, Ranked
from bench.tasks.setup import Setup
from bench.tasks.tally import det_curve, side_counts
from bench.tasks.task import Arrays, Curve, Measure, Task

FALSE_ALARM_RATES = (0.1, 0.01, 0.001)
_CURVE_POINTS = 100

_MEASURES = {
    "open_auc": Measure(
        "Open-set AUC", "Identification rate averaged over all false-alarm rates from 0 to 1."
    ),
} | {
    f"dir_at_{rate}": Measure(
        f"DIR at {100 * rate:g} % FAR",
        "Share of enrolled probes accepted and rightly named (1 − FNIR) "
        f"while at most {100 * rate:g} % of strangers' probes are accepted (FPIR).",
        threshold=f"threshold_at_{rate}",
    )
    for rate in FALSE_ALARM_RATES
}


def _probes(outcome: Ranked) -> tuple[Array, Array, Array]:
    """Each probe's distance to its best match, whether it is enrolled, and if rightly named."""
    first = outcome.first_match
    return outcome.distances[:, 0].astype(float), first > 0, first == 1


def _identified(outcome: Ranked, rates: Array) -> tuple[Array, Array]:
    """For each false-alarm rate, the identification rate and the largest distance accepted."""
    nearest, enrolled, named = _probes(outcome)
    strangers = np.sort(nearest[~enrolled])
    refused = np.append(strangers, np.inf)[allowed_false_alarms(rates, len(strangers))]
    identified = np.searchsorted(np.sort(nearest[named]), refused) / enrolled.sum()
    return identified, np.where(refused < np.inf, np.nextafter(refused, -np.inf), np.inf)


def _judged(outcome: Ranked, threshold: float | None) -> dict[str, Array]:
    """Which probes are ``genuine`` and which ``wrong``; by default at an FPIR of 10 %."""
    nearest, enrolled, named = _probes(outcome)
    if threshold is None:
        threshold = float(_identified(outcome, np.array(FALSE_ALARM_RATES[:1]))[1][0])
    wrong = np.where(enrolled, ~named | (nearest > threshold), nearest <= threshold)
    return {"genuine": enrolled, "wrong": wrong, "threshold": np.array(threshold)}


def _points(outcomes: Sequence[Ranked], person: Array) -> pd.DataFrame:
    """``dir`` and ``threshold`` against ``far``, from the lowest rate that can be measured."""
    strangers = min(int(np.sum(one.first_match == 0)) for one in outcomes)
    lowest = lowest_rate(strangers)
    counts = np.round(np.geomspace(lowest, 1, _CURVE_POINTS) * strangers)
    rates = np.union1d(counts / strangers, [rate for rate in FALSE_ALARM_RATES if rate >= lowest])
    found, threshold = np.mean([_identified(one, rates) for one in outcomes], axis=0)
    return pd.DataFrame({"far": rates, "dir": found, "threshold": threshold})


_FPIR = "False alarm rate (FPIR)"
_CURVE = Curve("Open-set identification", _FPIR, "Identification rate (1 − FNIR)", _points, "rate")
_DET = det_curve(_CURVE, "fpir", "fnir", _FPIR, "Miss rate (FNIR)")


class OpenSet(Task[Ranked]):
    name = "open_set"
    outcome = Ranked
    measured = _MEASURES
    main = "open_auc"
    leading = ("dir_at_0.1",)
    curves: ClassVar = {"open_set": _CURVE, "det": _DET, "cmc": CMC}
    strangers = True
    divisible = True
    with_failures = ("open_auc",)

    def run(self, setup: Setup) -> Ranked:
        return Ranked.found(setup, setup.search())

    def scores(self, outcome: Ranked, person: Array, ranks: Iterable[int] = ()) -> QueryScores:
        """A stranger's probe is one attempt, judged by its best match."""
        nearest, enrolled, named = _probes(outcome)
        strangers, found = np.sort(nearest[~enrolled]), np.sort(nearest[named])
        attempts = len(strangers)
        alarms = np.searchsorted(strangers, found, side="right")
        identified = np.arange(1, len(found) + 1) / enrolled.sum()
        rates = np.array(FALSE_ALARM_RATES)
        limits = _identified(outcome, rates)[1]
        limits[~is_measurable(rates, attempts)] = np.nan
        accepted = np.where(np.isnan(limits)[:, None], np.nan, nearest <= limits[:, None])

        strangers_beyond = 1 - np.searchsorted(strangers, nearest, side="right") / attempts
        found_beyond = (len(found) - np.searchsorted(found, nearest)) / enrolled.sum()
        slopes = np.array([1.0, *(slope_at(alarms, identified, attempts, rate) for rate in rates)])
        raised = np.vstack([found_beyond, accepted])
        columns = (f"threshold_at_{rate}" for rate in FALSE_ALARM_RATES)
        return QueryScores(
            names=tuple(_MEASURES),
            faces=outcome.queries,
            values=np.vstack([strangers_beyond, accepted]) * named,
            weights=enrolled.astype(float),
            rivals=outcome.nearest_wrong_person(person),
            false_alarms=FalseAlarms(~enrolled / attempts, raised, np.ones(len(slopes)), -slopes),
            thresholds=dict(zip(columns, limits.tolist(), strict=True)),
        )

    def group_counts(self, outcome: Ranked, faces: Arrays, threshold: float | None) -> Arrays:
        """Misses and false alarms by the probe's group."""
        if not (coded := [(one, one.code[outcome.queries]) for one in stored_groupings(faces)]):
            return {}
        (names, code), who = joined_keys(coded), faces["person"][outcome.queries]
        enrolled, wrong, limit = _judged(outcome, threshold).values()
        return (
            {"threshold": limit, "names": names}
            | side_counts("genuine", code[enrolled], [who[enrolled]], wrong[enrolled])
            | side_counts("impostors", code[~enrolled], [who[~enrolled]], wrong[~enrolled])
        )

    def cases(self, outcome: Ranked, faces: Arrays, threshold: float | None) -> Cases:
        each = _judged(outcome, threshold) | {"distance": outcome.distances[:, 0]}
        return Cases.of("fnir", outcome.first_answers, faces["person"], **each)

    def chance(self, outcome: Ranked, person: Array, searched: int, measure: str) -> float:
        """Rightly named by luck, and then nearer than half of the strangers."""
        matches = np.diff(outcome.offsets)
        return float(np.mean(matches[matches > 0] / searched)) / 2
